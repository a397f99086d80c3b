//! The screen, on a real terminal. `UPDATE_SCREENS=1` rewrites the snapshots in `screens/`.

use std::path::Path;
use std::time::Duration;

use regex::Regex;
use serde_json::json;
use wreck_it_testkit::{ModelServer, Pty, Sandbox, Turn};

use crate::{
    RUN, WRITES_ITS_FILE, built_in_project, calls, cast, configure, kept, project, set_check,
    was_told,
};

/// Compares the screen with a snapshot, but for times and hashes.
#[track_caller]
fn looks_like(pty: &Pty, name: &str) {
    let varying = Regex::new(r"\d\d:\d\d(:\d\d?)?|\b[0-9a-f]{7}\b").unwrap();
    let lapse =
        Regex::new(r"(?m)[A-Z][a-z]{2} \d+ #####.*│$| +(agent )?(\d+m )?\d+[sm]( │|$)").unwrap();
    let masked = |screen: &str| {
        let screen =
            varying.replace_all(screen, |found: &regex::Captures| "#".repeat(found[0].len()));
        let blank = |found: &regex::Captures| {
            let end = if found[0].ends_with('│') { "(time) │" } else { "(time)" };
            format!(
                "{:>1$}",
                format!("{}{end}", found.get(1).map_or("", |it| it.as_str())),
                found[0].chars().count()
            )
        };
        lapse.replace_all(&screen, blank).into_owned()
    };
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/it/screens/{name}.txt"));
    if std::env::var_os("UPDATE_SCREENS").is_some() {
        std::thread::sleep(Duration::from_secs(2));
        std::fs::write(&file, masked(&pty.screen())).unwrap();
    }
    let expected = std::fs::read_to_string(file).unwrap();
    pty.shows_that(&expected, |screen| masked(screen) == expected);
}

/// One task lands, one fails, one asks, and the last waits for the sign `go`.
fn busy() -> Sandbox {
    let tasks = json!([
        {"id": "shop", "description": "The shop"},
        {"id": "cart", "description": "Add a cart", "parent_id": "shop", "priority": 3},
        {"id": "tax", "description": "Work out tax", "parent_id": "shop", "priority": 2, "max_retries": 0},
        {"id": "pay", "description": "Take payment", "parent_id": "shop", "depends_on": ["tax"]},
        {"id": "logo", "description": "Draw a logo", "priority": 1},
        {"id": "翻訳", "description": "画面を日本語に翻訳する"},
    ]);
    let agent = r#"case $ID:$K in
tax:1) echo > broken ;;
logo:1) echo '<question>Which colour?</question>'; exit ;;
翻訳:*) printf '10%%\r100%%\n\033[2J\033[?1049l\033]0;title\007\033[31m修理\033[0m done\n'; await go ;;
esac; echo $ID > $ID.txt"#;
    let mut repo = cast(&tasks, agent);
    set_check(&mut repo, "[ ! -e broken ] || { echo 'tax is 3, not 4'; exit 1; }");
    configure(&repo, "jobs = 1");
    repo
}

#[test]
fn each_screen_looks_as_it_should() {
    let repo = busy();
    let mut pty = repo.on_terminal("wreck-it run");
    looks_like(pty.shows("修理 done"), "running");
    looks_like(pty.press("?"), "help");
    looks_like(pty.press("qgj2"), "diff");
    looks_like(pty.press("j3\r"), "checks-zoomed");
    looks_like(pty.press("\r4/fail\r"), "filtered");
    looks_like(pty.press("aBlue"), "answering");
    pty.press("\x15\r");
    repo.signal("go");
    // crossterm holds back a key that arrives together with a resize, until the next key.
    looks_like(
        pty.shows("finished")
            .press("5")
            .shows_that("one log", |screen| !screen.contains("╭ Log"))
            .resize(120, 30),
        "ended-wide",
    );
    looks_like(pty.resize(40, 10), "ended-small");
    pty.resize(1, 1).press("?.jJ/x\r").resize(80, 40);
    wreck_it_testkit::wait_until("it quits", || pty.press("q").screen().contains("Finished what"));
    pty.exits(1).shows("Finished what it could").shows("wreck-it answer logo");
    assert!(pty.output().contains("\x1b[38;") && !pty.output().contains("]0;"));
    assert_eq!(
        pty.output().matches('\x07').count(),
        2,
        "the bell rings for a question and the end"
    );
}

#[test]
fn a_run_is_paused_answered_noted_retried_and_run_again_by_its_keys() {
    let repo = busy();
    let mut pty = repo.on_terminal("NO_COLOR=1 wreck-it run");
    pty.shows("修理 done").press(" ").shows("paused, 1 finishing");
    pty.press("a\x1b[200~Blue, quite\rdark\x1b[201~\r").shows("logo can go on");
    repo.signal("go");
    pty.shows("[翻訳] landed").shows("paused\n");
    repo.run("wreck-it status").says("A run is paused");
    assert!(!calls(&repo).ends_with("logo:implementer"));
    pty.press(" ").shows("finished, with work left").press(" ").shows("No task is ready");
    pty.press("gjjnRound up\r").shows("gets your note").press("r").shows("tax has fresh attempts");
    pty.press("js")
        .shows("pay is skipped")
        .press(".")
        .shows("run again")
        .press(" ")
        .shows("all done");
    pty.press("q");
    pty.exits(0).shows("All done.").shows("This run: 5 attempts");
    was_told(&repo, "logo:implementer:2", &["The user answered: Blue, quite\ndark"]);
    was_told(&repo, "tax:implementer:2", &["Notes from the user\n\nRound up"]);
    assert_eq!(repo.landed(), "cart 翻訳 logo tax");
    assert!(!pty.output().contains("\x1b[38;"));
}

#[test]
fn the_terminal_is_as_before_however_the_screen_is_left() {
    for (keys, signal, code) in [
        ("q", None, 130),
        ("Q", None, 130),
        ("\x03", None, 130),
        ("", Some(15), 143),
        ("", Some(1), 129),
    ] {
        let repo = project("a", r#"echo half > a.txt; echo working; await never"#);
        let mut pty = repo.on_terminal("wreck-it run");
        pty.shows("working").press(keys);
        signal.into_iter().for_each(|number| pty.signal(number));
        pty.exits(code).shows("Interrupted. Work in flight was kept.");
        assert_eq!(kept(&repo, "a").len(), 1);
    }
}

#[test]
fn an_error_or_a_panic_is_left_on_the_restored_terminal() {
    let repo = project("a", r#"touch "$OUT/working"; await go; echo > a"#);
    let first = repo.spawn(RUN);
    repo.wait_for("working");
    repo.on_terminal("wreck-it run").exits(2).shows("another run is working");
    repo.signal("go");
    first.finish().exits(0);

    let repo = project("a b c d", WRITES_ITS_FILE);
    let mut pty = repo.on_terminal("WRECK_IT_FAULT=panic:25 wreck-it run");
    pty.exits(101).shows("a fault was asked for");
    assert!(pty.output().contains("\x1b[?1049h"));
}

#[test]
fn attach_steers_a_headless_run_and_leaves_it_going() {
    let repo = project("a b c", r#"echo "at $ID"; await $ID; echo > $ID"#);
    repo.run("wreck-it attach").exits(2).says("needs a terminal");
    let run = repo.spawn(RUN);
    let mut pty = repo.on_terminal("wreck-it attach");
    pty.shows("at a")
        .press("s")
        .shows("Press y")
        .press("y")
        .shows("skipped")
        .press("\x1b")
        .shows("at b");
    pty.press(" ").shows("paused").press("q");
    pty.exits(0).shows("The run is still paused");
    repo.signal("b");
    run.wait_to_say("[b] landed");
    let pty = repo.on_terminal("wreck-it attach");
    pty.shows("paused").press("x").shows("stopped");
    run.finish().exits(130).says("paused: nothing new starts").says("Stopped, as asked");
    assert_eq!(repo.statuses(), "a:skipped b:completed c:pending");
}

#[test]
fn spending_is_shown_against_the_budget_which_one_key_cannot_renew() {
    let model = ModelServer::start(|_| Turn::shell("true"));
    let repo = built_in_project("a", "anthropic", &model);
    configure(&repo, "bell = false\n[prices.scripted]\ninput = 1000\noutput = 0");
    let pty = repo.on_terminal("wreck-it run --max-cost 1.5 --max-tokens 1M");
    pty.shows("2.1k of 1M tokens · $2.00 of $1.50")
        .shows("stopped")
        .press(" ")
        .shows("The limit was reached");
    assert!(!pty.output().contains('\x07'));
}

#[test]
fn the_demo_has_the_screen_and_headless_or_background_runs_do_not() {
    let repo = project("a", WRITES_ITS_FILE);
    let mut pty = repo.on_terminal("wreck-it demo");
    pty.shows("all done").press("q");
    pty.exits(0).shows("To do the same");
    for line in [RUN, "sh -mc 'wreck-it run & wait'", "TERM=dumb wreck-it run"] {
        assert!(
            !repo.on_terminal(line).exits(0).shows("1 completed").output().contains("\x1b[?1049h")
        );
    }
}

#[test]
fn running_again_goes_on_with_the_same_budget() {
    let model = ModelServer::start(|_| Turn::say("<question>Why?</question>"));
    let repo = built_in_project("a", "anthropic", &model);
    let pty = repo.on_terminal("wreck-it run --max-tokens 9k");
    pty.shows("finished")
        .shows("1.1k of 9k tokens")
        .press("aSo\r")
        .shows("Space runs it")
        .press(".");
    pty.shows("run again").press(" ").shows("2.1k of 9k tokens");
}
