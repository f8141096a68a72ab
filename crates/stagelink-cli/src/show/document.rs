//! The JSON document, streamed one pipeline at a time to standard output and into the page.

use serde::Serialize;
use stagelink::report::json::{Files, Report, VERSION};

use super::totals::Totals;
use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::PendingFile;
use crate::pipeline::{Done, ModulePaths};
use crate::terminal;
use crate::verify::Finding;

const PAGE_START: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<title>stagelink report</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n",
    include_str!("page.css"),
    "</style>\n<main><noscript>This page needs JavaScript. The option --json prints the same data.</noscript></main>\n",
    "<script type=\"application/json\" id=\"data\">",
);
const PAGE_END: &str = concat!("</script>\n<script>\n", include_str!("page.js"), "</script>\n</html>\n");

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Pipeline<'a> {
    Linked(Written<'a>),
    Copied(Written<'a>),
    Failed {
        name: &'a str,
        error: String,
    },
    #[serde(rename = "left-alone")]
    LeftAlone {
        name: &'a str,
        reason: &'a str,
    },
}

#[derive(Serialize)]
struct Written<'a> {
    name: &'a str,
    options: Vec<String>,
    #[serde(flatten)]
    report: Report<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verify: Option<&'a Finding>,
}

/// The item of a running program's pipeline that kept its old stages.
pub fn left_alone(name: &str, reason: &str) -> String {
    to_json(&Pipeline::LeftAlone { name, reason })
}

/// One item of the document's `pipelines`.
pub fn pipeline(name: &str, result: &Result<Done, Failure>) -> String {
    match result {
        Ok(done) => {
            let files =
                |paths: &ModulePaths| Files::new(paths.input.display().to_string(), paths.output.display().to_string());
            let files: Vec<Files> = done.modules.iter().map(files).collect();
            let report = Report::new(&done.report, &files);
            let written = Written { name, options: done.options.flags(), report, verify: done.finding.as_ref() };
            to_json(&if done.report.copied.is_some() { Pipeline::Copied(written) } else { Pipeline::Linked(written) })
        }
        Err(failure) => to_json(&Pipeline::Failed { name, error: failure.to_string() }),
    }
}

/// JSON that can neither end a script element nor drive a terminal. Such characters occur only within strings.
pub fn to_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("the report has only string keys");
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c == '<' || terminal::is_active(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

pub struct Document<'a> {
    options: &'a ReportOptions,
    page: Option<PendingFile>,
    is_started: bool,
}

impl<'a> Document<'a> {
    pub fn new(options: &'a ReportOptions) -> Document<'a> {
        Document { options, page: None, is_started: false }
    }

    pub fn add(&mut self, pipeline: &str) -> Result<(), Failure> {
        let separator = if self.is_started { "," } else { "" };
        self.append(&format!("{separator}\n{pipeline}"))
    }

    pub fn finish(mut self, totals: &Totals) -> Result<(), Failure> {
        self.append(&format!("\n],\"totals\":{}}}\n", to_json(totals)))?;
        self.page.map_or(Ok(()), |mut page| page.append(PAGE_END).and_then(|()| page.finish()))
    }

    fn append(&mut self, json: &str) -> Result<(), Failure> {
        if !std::mem::replace(&mut self.is_started, true) {
            if let Some(path) = &self.options.report {
                self.page.insert(PendingFile::create(path)?).append(PAGE_START)?;
            }
            self.append(&format!("{{\"version\":{VERSION},\"pipelines\":["))?;
        }
        if self.options.json {
            terminal::print(json.as_bytes())?;
        }
        self.page.iter_mut().try_for_each(|page| page.append(json))
    }
}
