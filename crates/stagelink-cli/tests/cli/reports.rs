//! `--json`, and the page of `--report` in a real browser.

use serde_json::{Value, json};
use stagelink_testkit::tools::command;
use stagelink_testkit::{assemble_for, disassemble, to_bytes};

use crate::project::{Project, TERRAIN, assert_has, repository, succeed, terrain_manifest};

const MARKUP: &str = "</script><b id=injected>&amp;<!--";

/// Gives the varying `normal` a name that would act in a page or a terminal.
fn rename_normal(project: &Project) {
    for file in TERRAIN.split(' ') {
        let text = disassemble(&project.words(file)).replace("\"normal\"", &format!("\"{MARKUP}\x1b[2J\u{9b}\n\""));
        project.write(file, to_bytes(&assemble_for("vulkan1.0", &text)));
    }
}

/// Opens the page and returns what `script`, the body of an async function, returns.
pub fn in_browser(project: &Project, page: &str, script: &str) -> Value {
    let probe = format!(
        "<script>
         const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
         const follow = (link) => new Promise((done) => {{ addEventListener('hashchange', done); link.click(); }});
         (async () => {{ {script} }})().catch(String).then((result) => {{
           document.title = '@@' + [...new TextEncoder().encode(JSON.stringify(result))] + '@@';
         }});
         </script>"
    );
    project.write("probe.html", project.text(page) + &probe);
    let mut chromium = command("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--virtual-time-budget=10000", "--dump-dom"]);
    if succeed(command("id").arg("-u")).trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", project.path("profile").display())).arg(project.path("probe.html"));
    let bytes: Vec<u8> =
        serde_json::from_str(&format!("[{}]", succeed(&mut chromium).split("@@").nth(1).unwrap())).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

fn keys(value: &Value, found: &mut Vec<String>) {
    found.extend(value.as_object().into_iter().flat_map(|object| object.keys().cloned()));
    let children = value.as_object().into_iter().flat_map(|object| object.values());
    children.chain(value.as_array().into_iter().flatten()).for_each(|child| keys(child, found));
}

#[test]
fn json_maps_old_places_to_new_and_every_field_is_documented() {
    let project = Project::new();
    let report = project.json(&format!("link {TERRAIN} -o out"));
    assert_eq!(report["version"], 1);
    assert_eq!(report["pipelines"][0]["before"], json!({"slots": 8, "components": 22, "bytes": 88}));
    let varyings = &report["pipelines"][0]["boundaries"][0]["varyings"];
    let (uv, twin, tangent) = (&varyings[3]["lanes"][1], &varyings[4]["lanes"][1], &varyings[2]["lanes"][0]);
    assert_eq!((&uv["before"], &uv["fate"]), (&json!({"location": 3, "component": 1, "patch": false}), &json!("kept")));
    assert!(uv["after"]["location"].as_u64().unwrap() < 2);
    assert_eq!((&twin["after"], &twin["fate"]), (&uv["after"], &json!("duplicate")));
    assert_eq!((&tangent["after"], &tangent["fate"]), (&Value::Null, &json!("unread")));

    let (mut fields, page) = (Vec::new(), std::fs::read_to_string(repository().join("docs/command-line.md")).unwrap());
    keys(&report, &mut fields);
    fields.iter().for_each(|field| assert_has(&page, &[&format!("`{field}`")]));
}

#[test]
fn every_reason_is_documented() {
    let [source, page] = ["crates/stagelink/src/report/fate.rs", "docs/command-line.md"]
        .map(|file| std::fs::read_to_string(repository().join(file)).unwrap());
    let rows = source.split_once("\nreasons! {").unwrap().1.lines().take_while(|line| *line != "}");
    let keys: Vec<&str> = rows.filter_map(|row| row.split('"').nth(1)).collect();
    assert!(keys.contains(&"captured"), "{keys:?}");
    keys.iter().for_each(|key| assert_has(&page, &[&format!("`{key}`")]));
}

#[test]
fn json_tells_of_a_failure_too() {
    let project = Project::new();
    let ran = project.run("link terrain.vert.spv missing.spv -o out --json");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.status, &report["pipelines"][0]["status"]), (Some(1), &json!("failed")));
    assert_has(report["pipelines"][0]["error"].as_str().unwrap(), &["missing.spv"]);
}

#[test]
fn names_stay_text_on_the_terminal() {
    let project = Project::new();
    rename_normal(&project);
    project.write("m.toml", "[[pipeline]]\nname = \"a\\u202eb\"\nstages = ['missing']");
    let mut printed = project.ok(&format!("link {TERRAIN} -o out"));
    assert_has(&printed, &[MARKUP, "\\u{1b}[2J\\u{9b}\\n"]);
    printed += &project.ok(&format!("link {TERRAIN} -o out --json"));
    printed += &project.run("link \x1b[2J.spv -o out").stderr;
    printed += &project.run("batch m.toml -o out").stderr;
    assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}']));
}

#[test]
fn the_page_draws_the_slots_before_and_after() {
    let project = Project::new();
    rename_normal(&project);
    project.ok(&format!("link {TERRAIN} -o out --report page.html"));
    let seen = in_browser(
        &project,
        "page.html",
        "const painted = (side) => [...document.querySelectorAll(`.${side} .cell.painted`)];
         const colours = painted('before').filter((cell) => cell.matches(':not(.removed)')).map((cell) => getComputedStyle(cell).backgroundColor);
         return {
           cells: [texts('.before .cell').length, painted('before').length, texts('.after .cell').length, painted('after').length],
           colours: new Set(colours).size,
           rows: texts('.lanes tbody tr').join('|'),
           injected: texts('#injected').length,
           fetched: performance.getEntriesByType('resource').length,
         };",
    );
    assert_eq!(seen["cells"], json!([32, 22, 8, 7]), "{seen}");
    assert_eq!([&seen["colours"], &seen["injected"], &seen["fetched"]], [4, 0, 0]);
    assert_has(seen["rows"].as_str().unwrap(), &[MARKUP, "tangentvec42.xyzw–removed: never read", "the same as uv.x"]);
}

#[test]
fn the_table_of_a_batch_sorts_and_leads_to_each_pipeline() {
    let project = Project::new();
    let broken = "[[pipeline]]\nname = 'broken'\nstages = ['<i>missing']\n";
    project.write(
        "m.toml",
        project.text("pipelines.toml") + "strip = true\n" + &terrain_manifest(["<b id=injected>"]) + broken,
    );
    assert_eq!(project.run("batch m.toml -o out --exact --report out/page.html").status, Some(1));
    let seen = in_browser(
        &project,
        "out/page.html",
        "const seen = [texts('h1, .options, .widest'), new Set(texts('th')).size, texts('td a')];
         for (const column of [0, 2, 2]) {
           document.querySelectorAll('th button')[column].click();
           seen.push(texts('td a'));
         }
         await follow(document.querySelectorAll('td a')[1]);
         seen.push(texts('h1, .options, .after h3, .stages tbody td:nth-child(4)'));
         await follow(document.querySelector('nav a'));
         await follow(document.querySelector('td a'));
         return [...seen, texts('pre')];",
    );
    let expected = json!([
        [
            "3 pipelines linked, 1 failed",
            "Options of all pipelines: --exact; more in 1 pipeline",
            "Widest boundary: 2 slots in terrain; before linking, 8 slots in terrain"
        ],
        9,
        ["broken", "terrain", "minimap", "<b id=injected>"],
        ["broken", "<b id=injected>", "minimap", "terrain"],
        ["broken", "<b id=injected>", "terrain", "minimap"],
        ["broken", "minimap", "<b id=injected>", "terrain"],
        [
            "minimap",
            "Options: --exact --strip",
            "After: 1 slot, 1 component",
            "attribute 1 (inNormal); attribute 2 (inUv); attribute 3 (inTangent)",
            "–"
        ],
        ["<i>missing: No such file or directory (os error 2)"],
    ]);
    assert_eq!(seen, expected);
}
