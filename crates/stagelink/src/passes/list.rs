//! Finds passes by their names.

use std::str::FromStr;
use std::sync::LazyLock;

use super::named::{Pass, PassInfo};
use crate::{Error, ErrorKind};

/// The passes that can be run by name.
pub fn list() -> &'static [PassInfo] {
    static PASSES: LazyLock<Vec<PassInfo>> = LazyLock::new(|| {
        let tables = [
            super::table::PASSES,
            #[cfg(feature = "backend")]
            super::backend_table::PASSES,
        ];
        tables.concat()
    });
    &PASSES
}

impl FromStr for Pass {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pass, Error> {
        let (name, options) = text.split_once('=').map_or((text, None), |at| (at.0, Some(at.1)));
        let Some(info) = list().iter().find(|info| info.name == name) else {
            let names: Vec<&str> = list().iter().map(PassInfo::name).collect();
            let message = format!("no pass is called {name:?}; there are {}", names.join(", "));
            return Err(Error::new(ErrorKind::Options, message));
        };
        Pass::new(info, options)
    }
}
