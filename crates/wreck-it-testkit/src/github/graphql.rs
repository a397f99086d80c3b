//! The fake GitHub's GraphQL API. It knows each operation by its name.

use regex::Regex;
use serde_json::{Value, json};

use super::Answer;
use super::world::{AGENT, Issue, USER, World};

pub(super) fn answer(world: &mut World, request: &Value) -> Answer {
    let (query, input) = (request["query"].as_str().unwrap(), &request["variables"]["input"]);
    let subject = input
        .as_object()
        .and_then(|it| it.values().find_map(|id| id.as_str()?.strip_prefix("node")?.parse().ok()));
    let done = json!({"clientMutationId": null});
    let data = match (query.split([' ', '(']).nth(1).unwrap(), subject) {
        ("Viewer", _) => json!({"viewer": {"login": USER}}),
        ("Agents", _) => {
            json!({"repository": {"suggestedActors": nodes((!world.has_no_agent).then(|| actor(AGENT)))}})
        }
        ("Errands", _) => json!({"repository": errands(world, query)}),
        ("Pulls", _) => {
            let open = (1..=world.issues.len()).filter(|&at| {
                world.issues[at - 1].pull.is_some() && !world.issues[at - 1].is_closed
            });
            let after: usize =
                request["variables"]["after"].as_str().map_or(0, |it| it.parse().unwrap());
            let rest: Vec<_> = open.filter(|&number| number > after).collect();
            let mut page = nodes(rest.iter().take(2).map(|&number| pull(world, number)));
            page["pageInfo"] = json!({"hasNextPage": rest.len() > 2, "endCursor": rest.get(1).map(usize::to_string)});
            json!({"repository": {"pullRequests": page}})
        }
        ("Trunk", _) => {
            let tip = json!({"__typename": "Commit", "oid": world.sh("git rev-parse main"),
                "committedDate": "2027-01-01T00:00:00Z", "statusCheckRollup": rollup(world, "main")});
            json!({"repository": {"defaultBranchRef": {"name": "main", "target": tip}}})
        }
        ("Assign", Some(number)) => {
            let (issue, is_assigned) = (world.issue(number), input["actorIds"] == json!(["agent"]));
            issue.sessions += usize::from(is_assigned && !issue.is_assigned);
            issue.is_assigned = is_assigned;
            json!({"replaceActorsForAssignable": done})
        }
        ("Ready", Some(number)) => {
            world.pull(number).is_draft = false;
            json!({"markPullRequestReadyForReview": done})
        }
        ("Enqueue", Some(number)) => {
            world.pull(number).is_queued = true;
            json!({"enqueuePullRequest": done})
        }
        _ => {
            return Answer::new(
                200,
                json!({"errors": [{"message": "The fake does not know this operation"}]}),
            );
        }
    };
    Answer::new(200, json!({"data": data}))
}

fn errands(world: &World, query: &str) -> Value {
    let mut repository = json!({"nameWithOwner": "acme/shop", "defaultBranchRef": {"name": "main"},
        "squashMergeAllowed": true, "mergeCommitAllowed": true, "rebaseMergeAllowed": false});
    for found in
        Regex::new(r"(\w+): (issue|pullRequest)\(number: (\d+)\)").unwrap().captures_iter(query)
    {
        let number = found[3].parse().unwrap();
        repository[&found[1]] =
            if &found[2] == "issue" { issue(world, number) } else { pull(world, number) };
    }
    repository
}

fn issue(world: &World, number: usize) -> Value {
    let Issue { is_closed, is_assigned, comments, .. } = &world.issues[number - 1];
    let closes_it = |(_, other): &(usize, &Issue)| {
        other.pull.as_ref().is_some_and(|pull| pull.closes == number)
    };
    let leads =
        || (1..).zip(&world.issues).filter(closes_it).map(|(number, issue)| lead(number, issue));
    json!({
        "id": format!("node{number}"), "state": if *is_closed { "CLOSED" } else { "OPEN" },
        "assignedActors": nodes(is_assigned.then(|| actor(AGENT))),
        "comments": nodes(comments.iter().map(|(author, body, at)| json!({"author": actor(author), "body": body, "createdAt": at}))),
        "closedByPullRequestsReferences": nodes(leads()),
        "timelineItems": nodes(leads().map(|lead| json!({"__typename": "CrossReferencedEvent", "source": lead}))),
    })
}

fn lead(number: usize, Issue { author, pull, base, .. }: &Issue) -> Value {
    json!({"__typename": "PullRequest", "number": number, "isCrossRepository": pull.as_ref().unwrap().is_fork,
        "baseRefName": base, "repository": {"nameWithOwner": "acme/shop"}, "author": actor(author)})
}

fn pull(world: &World, number: usize) -> Value {
    let issue = &world.issues[number - 1];
    let pull = issue.pull.as_ref().unwrap();
    let said = world.sh(&format!(
        "head=$(git rev-parse refs/pull/{number}/head); echo $head
         git merge-tree --write-tree main $head > /dev/null && echo MERGEABLE || echo CONFLICTING
         git diff --name-only main...$head"
    ));
    let lines: Vec<_> = said.lines().collect();
    let state =
        [("MERGED", pull.merge_commit.is_some()), ("CLOSED", issue.is_closed), ("OPEN", true)];
    let mut all = lead(number, issue);
    let more = json!({
        "id": format!("node{number}"), "url": format!("https://github.example/{number}"), "title": issue.title,
        "prState": state.iter().find(|(_, holds)| *holds).unwrap().0, "isDraft": pull.is_draft,
        "headRefName": pull.branch, "headRefOid": lines[0], "mergeable": lines[1],
        "changedFiles": lines.len() - 2, "files": nodes(lines[2..].iter().map(|path| json!({"path": path}))),
        "mergeStateStatus": if world.wants_reviews { "BLOCKED" } else { "CLEAN" },
        "reviewDecision": world.wants_reviews.then_some("REVIEW_REQUIRED"), "reviewRequests": {"totalCount": 0},
        "isMergeQueueEnabled": world.has_merge_queue, "isInMergeQueue": pull.is_queued,
        "mergeCommit": pull.merge_commit.as_ref().map(|oid| json!({"oid": oid})), "statusCheckRollup": rollup(world, lines[0]),
    });
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    all
}

/// A held run has no jobs. The agent's own job is always there.
fn rollup(world: &World, commit: &str) -> Value {
    let check = |name, conclusion: Option<&str>| {
        json!({"__typename": "CheckRun", "name": name, "status": if conclusion.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
            "conclusion": conclusion.map(str::to_uppercase), "url": "https://github.example/jobs/7", "summary": null, "job": 7})
    };
    let test = world.conclusion(commit).filter(|it| *it != Some("action_required"));
    let mut contexts = nodes(
        [check("copilot", Some("success"))].into_iter().chain(test.map(|it| check("test", it))),
    );
    contexts["totalCount"] = json!(1 + usize::from(test.is_some()));
    json!({"state": test.map_or("success", |it| it.unwrap_or("pending")).to_uppercase(), "contexts": contexts})
}

fn actor(login: &str) -> Value {
    match login {
        AGENT => {
            json!({"__typename": "Bot", "login": login, "id": "agent", "databaseId": 198_982_749})
        }
        _ => json!({"__typename": "User", "login": login}),
    }
}

fn nodes(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"nodes": Vec::from_iter(items)})
}
