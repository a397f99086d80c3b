//! Issues and comments that are made once, however often the run that makes them dies.
//!
//! Each has a marker at the end of its first line. It counts only from the token's own user, since
//! anyone can copy one.

use http::Method;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use wreck_it_core::{CommitId, text};

use super::GitHub;
use crate::{Result, unavailable};

/// GitHub's limit is 65,536 characters.
const BODY_BYTES: usize = 60_000;
const TITLE_CHARS: usize = 200;
/// For the difference between two clocks.
const SLACK: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug)]
pub(crate) struct Issue {
    pub(crate) number: u64,
    pub(crate) id: String,
    pub(crate) url: String,
    pub(crate) is_open: bool,
    pub(crate) has_assignee: bool,
    first_line: String,
}

/// What wreck-it says in its own words, and then text that is only to be read.
pub(crate) struct Note<'a> {
    pub(crate) opening: &'a str,
    pub(crate) marker: &'a str,
    pub(crate) quotation: &'a str,
}

impl Note<'_> {
    /// In a fence, no word of a task or of a log can mention someone, close an issue or hide itself.
    pub(crate) fn body(&self) -> String {
        let end = self.quotation.floor_char_boundary(BODY_BYTES);
        let cut = if end < self.quotation.len() {
            text::gap((self.quotation.len() - end) as u64)
        } else {
            String::new()
        };
        // A long run of backticks would make the fence itself long.
        let quotation = self.quotation[..end].replace(&"`".repeat(200), "`");
        format!(
            "{} {}\n\n{}\n",
            self.opening,
            comment(self.marker),
            text::fenced(&(quotation + &cut))
        )
    }
}

impl Issue {
    fn of(issue: &Value) -> Result<Self> {
        let text = |key: &str| issue[key].as_str().unwrap_or_default().to_owned();
        Ok(Self {
            number: issue["number"]
                .as_u64()
                .ok_or_else(|| unavailable("GitHub's answer has no issue in it"))?,
            id: text("node_id"),
            url: text("html_url"),
            is_open: issue["state"] == "open",
            has_assignee: issue["assignees"].as_array().is_some_and(|all| !all.is_empty()),
            first_line: first_line(issue).to_owned(),
        })
    }

    pub(crate) fn has(&self, marker: &str) -> bool {
        self.first_line.ends_with(&comment(marker))
    }

    pub(crate) fn has_kind(&self, kind: &str) -> bool {
        self.first_line.contains(&format!("<!-- wreck-it:{kind} "))
    }
}

fn comment(marker: &str) -> String {
    format!("<!-- wreck-it:{marker} -->")
}

fn first_line(written: &Value) -> &str {
    written["body"].as_str().unwrap_or_default().lines().next().unwrap_or_default().trim_end()
}

impl GitHub {
    /// The user's own issues, oldest first: all that were touched `since`, or else the open ones. A
    /// search would lag behind.
    pub(crate) async fn own_issues(&self, since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let viewer = self.viewer().await?;
        let which = since.map_or("open".to_owned(), |since| {
            format!("all&since={}", (since - SLACK).strftime("%Y-%m-%dT%H:%M:%SZ"))
        });
        let creator = viewer.replace('[', "%5B").replace(']', "%5D");
        let url = self.url(format!(
            "issues?creator={creator}&sort=created&direction=asc&per_page=100&state={which}"
        ));
        let is_ours =
            |issue: &&Value| issue["pull_request"].is_null() && issue["user"]["login"] == viewer;
        self.api.list(&url).await?.iter().filter(is_ours).map(Issue::of).collect()
    }

    pub(crate) async fn open_issue(&self, title: &str, note: &Note<'_>) -> Result<Issue> {
        let issue = json!({"title": text::headline(title, TITLE_CHARS), "body": note.body()});
        Issue::of(&self.api.write(Method::POST, &self.url("issues"), &issue).await?.json()?)
    }

    /// One that was deleted or moved meanwhile is left alone.
    pub(crate) async fn edit_issue(&self, number: u64, change: Value) -> Result<()> {
        let reply =
            self.api.write(Method::PATCH, &self.url(format!("issues/{number}")), &change).await?;
        if matches!(reply.status.as_u16(), 404 | 410) { Ok(()) } else { reply.json().map(drop) }
    }

    pub(crate) async fn close_issue(&self, number: u64, is_done: bool) -> Result<()> {
        let reason = if is_done { "completed" } else { "not_planned" };
        self.edit_issue(number, json!({"state": "closed", "state_reason": reason})).await
    }

    /// Asks an agent to mend a pull request, unless it has been asked about this commit, or `most`
    /// times in all. Says whether it asked.
    pub(crate) async fn ask_to_mend(
        &self,
        pull: u64,
        head: &CommitId,
        opening: &str,
        quotation: &str,
        most: usize,
    ) -> Result<bool> {
        let (url, viewer) = (self.url(format!("issues/{pull}/comments")), self.viewer().await?);
        let (comments, marker) =
            (self.api.list(&format!("{url}?per_page=100")).await?, format!("mend {head}"));
        let ours =
            comments.iter().filter(|comment| comment["user"]["login"] == viewer).map(first_line);
        let asked: Vec<_> = ours.filter(|line| line.contains("<!-- wreck-it:mend ")).collect();
        if asked.len() >= most || asked.iter().any(|line| line.ends_with(&comment(&marker))) {
            return Ok(false);
        }
        let body = Note { opening, marker: &marker, quotation }.body();
        self.api.write(Method::POST, &url, &json!({"body": body})).await?.json().map(|_| true)
    }
}
