//! What a case's settings ask of the linked modules.

use fancy_regex::Regex;
use stagelink_testkit::check::boundary_sizes;
use stagelink_testkit::{Case, Source, disassemble_with};

/// The bounds and patterns that the `linked` modules miss, one line each.
pub fn unmet(case: &Case, unlinked: &[Vec<u32>], linked: &[Vec<u32>]) -> Vec<String> {
    let settings = &case.settings;
    let sizes = boundary_sizes(linked);
    let slots: usize = sizes.iter().map(|size| size.slots).sum();
    let components: usize = sizes.iter().map(|size| size.components).sum();
    let mut unmet = Vec::new();
    let above = |count: usize, unit: &str, bound: Option<usize>| {
        bound.filter(|&most| count > most).map(|most| format!("{count} {unit}, at most {most} expected"))
    };
    unmet.extend(above(slots, "slots", settings.max_slots));
    unmet.extend(above(components, "components", settings.max_components));
    if let Some(fewest) = settings.min_components.filter(|&fewest| components < fewest) {
        unmet.push(format!("{components} components, at least {fewest} needed"));
    }
    for ((Source { stage, .. }, old), module) in case.sources.iter().zip(unlinked).zip(linked) {
        if settings.max_growth.is_some_and(|most| module.len() as f64 > most * old.len() as f64) {
            unmet.push(format!("{stage} grew from {} to {} words", old.len(), module.len()));
        }
        for (table, is_wanted) in [(&settings.keeps, true), (&settings.lacks, false)] {
            let Some(patterns) = table.get(*stage) else { continue };
            let text = disassemble_with(module, &["--raw-id", "--comment"]);
            let missed = patterns.iter().filter(|pattern| matches(pattern, &text) != is_wanted);
            let verb = if is_wanted { "must" } else { "must not" };
            unmet.extend(missed.map(|pattern| format!("{stage} {verb} match /{pattern}/")));
        }
    }
    unmet
}

fn matches(pattern: &str, text: &str) -> bool {
    let regex = Regex::new(&format!("(?m){pattern}")).unwrap_or_else(|error| panic!("/{pattern}/: {error}"));
    regex.is_match(text).expect("the pattern ends")
}
