//! The fake GitHub's REST API.

use serde_json::{Value, json};

use super::Answer;
use super::world::{Ci, Issue, Pull, USER, World};

const PAGE: usize = 3;

pub(super) fn answer(world: &mut World, method: &str, url: &str, body: &Value) -> Answer {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let parameter =
        |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let Some(path) = path.strip_prefix("/api/v3/repos/acme/shop/") else {
        return Answer::refusal(404, "Not Found");
    };
    let parts: Vec<_> = path.split('/').collect();
    let number = parts.get(1).and_then(|number| number.parse().ok()).unwrap_or(0);
    let text = |key: &str| body[key].as_str().unwrap_or_default().to_owned();
    let listed = |world: &World, is_wanted: &dyn Fn(&Issue) -> bool| {
        let is_shown =
            |it: &Issue| is_wanted(it) && (parameter("state") == Some("all") || !it.is_closed);
        let all = (1..=world.issues.len()).filter(|&number| is_shown(&world.issues[number - 1]));
        page(world, url, all.map(|number| issue(world, number)).collect(), parameter("page"))
    };
    match (method, &parts[..]) {
        ("GET", ["issues"]) => {
            listed(world, &|it| Some(it.author.as_str()) == parameter("creator"))
        }
        ("GET", ["pulls"]) => listed(world, &|it| it.pull.is_some()),
        ("POST", ["issues"]) => {
            let mut new = Issue::default();
            (new.title, new.body, new.author) = (text("title"), text("body"), USER.to_owned());
            world.issues.push(new);
            Answer::new(201, issue(world, world.issues.len()))
        }
        ("POST", ["pulls"]) => {
            let number = world.open_pull(USER, Pull { branch: text("head"), ..Pull::default() });
            (world.issue(number).title, world.issue(number).body) = (text("title"), text("body"));
            Answer::new(201, issue(world, number))
        }
        ("PATCH", ["issues" | "pulls", _]) => {
            let old = world.issue(number);
            old.is_closed = body["state"].as_str().map_or(old.is_closed, |state| state == "closed");
            old.body = body["body"].as_str().unwrap_or(&old.body).to_owned();
            Answer::new(200, issue(world, number))
        }
        ("GET", ["issues", _, "comments"]) => {
            let comments = world
                .issue(number)
                .comments
                .iter()
                .map(|(author, body, _)| json!({"user": {"login": author}, "body": body}));
            let comments = comments.collect();
            page(world, url, comments, parameter("page"))
        }
        ("POST", ["issues", _, "comments"]) => {
            world.comment(number, USER, &text("body"));
            Answer::new(201, json!({"id": 1}))
        }
        ("GET", ["issues", _, "timeline"]) => {
            let skipped = 100 * (parameter("page").unwrap().parse::<usize>().unwrap() - 1);
            Answer::new(
                200,
                world
                    .pull(number)
                    .events
                    .iter()
                    .skip(skipped)
                    .take(100)
                    .map(|it| json!({"event": it, "user": {"login": "Copilot", "type": "Bot"}}))
                    .collect(),
            )
        }
        ("PUT", ["pulls", _, "merge"]) => merge(world, number, body),
        _ => actions(world, method, &parts, parameter("head_sha")),
    }
}

/// As with an administrator's token, no rule of the branch stands in the way.
fn merge(world: &mut World, number: usize, body: &Value) -> Answer {
    if world.issue(number).is_closed || world.pull(number).is_draft || world.has_merge_queue {
        return Answer::refusal(405, "Pull Request is not mergeable");
    } else if body["sha"] != world.sh(&format!("git rev-parse refs/pull/{number}/head")) {
        return Answer::refusal(409, "Head branch was modified");
    }
    let message = format!(
        "{}\n\n{}",
        body["commit_title"].as_str().unwrap(),
        body["commit_message"].as_str().unwrap()
    );
    match world.merge(number, &message) {
        Some(sha) => Answer::new(200, json!({"sha": sha, "merged": true, "message": "Merged"})),
        None => Answer::refusal(405, "Pull Request is not mergeable"),
    }
}

fn actions(world: &mut World, method: &str, parts: &[&str], commit: Option<&str>) -> Answer {
    match (method, parts) {
        ("GET", ["actions", "runs"]) => {
            let run = |id, path, conclusion: Option<&str>| {
                let status = if conclusion.is_some() { "completed" } else { "in_progress" };
                json!({"id": id, "workflow_id": id, "name": "CI", "path": path, "event": "pull_request", "status": status,
                    "conclusion": conclusion, "html_url": format!("https://github.example/runs/{id}")})
            };
            let own = commit.map(|_| run(1, "dynamic/copilot-swe-agent/copilot", Some("success")));
            let real = world
                .conclusion(commit.unwrap_or("main"))
                .map(|it| run(2, ".github/workflows/ci.yml", it));
            let runs: Vec<_> = own.into_iter().chain(real).collect();
            Answer::new(200, json!({"total_count": runs.len(), "workflow_runs": runs}))
        }
        ("POST", ["actions", "runs", "2", "rerun"]) => {
            world.ci = Ci::Runs;
            Answer::new(201, json!({}))
        }
        ("GET", ["actions", "jobs", _, "logs"]) => {
            Answer::new(302, Value::Null).with("location", format!("{}/log", world.url))
        }
        ("GET", ["copilot", "cloud-agent", "configuration"]) => {
            Answer::new(200, json!({"require_actions_workflow_approval": world.ci == Ci::Held}))
        }
        _ => Answer::refusal(404, "Not Found"),
    }
}

fn page(world: &World, url: &str, all: Vec<Value>, page: Option<&str>) -> Answer {
    let page: usize = page.map_or(1, |page| page.parse().unwrap());
    let answer = Answer::new(200, all.iter().skip(PAGE * (page - 1)).take(PAGE).cloned().collect());
    let next = format!(
        "<{}{}&page={}>; rel=\"next\"",
        world.url,
        url.split("&page=").next().unwrap(),
        page + 1
    );
    if all.len() > PAGE * page { answer.with("link", next) } else { answer }
}

fn issue(world: &World, number: usize) -> Value {
    let Issue { title, body, author, is_closed, is_assigned, pull, .. } = &world.issues[number - 1];
    let mut issue = json!({
        "number": number, "node_id": format!("node{number}"), "html_url": format!("https://github.example/{number}"),
        "title": title, "body": body, "user": {"login": author}, "state": if *is_closed { "closed" } else { "open" },
        "assignees": Vec::from_iter(is_assigned.then(|| json!({"login": "Copilot"}))),
    });
    if let Some(Pull { branch, is_fork, .. }) = pull {
        issue["pull_request"] = json!({});
        issue["head"] = json!({"ref": branch, "repo": {"id": 1 + u8::from(*is_fork)}});
        issue["base"] = json!({"ref": "main", "repo": {"id": 1}});
    }
    issue
}
