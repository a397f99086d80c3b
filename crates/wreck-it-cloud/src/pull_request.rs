//! The one pull request for a run's work.

use http::Method;
use serde_json::{Value, json};

use crate::github::notes::Note;
use crate::{GitHub, Result};

#[derive(Clone, Debug)]
pub struct OpenPull {
    number: u64,
    pub branch: String,
    pub url: String,
}

impl OpenPull {
    fn of(pull: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            number: pull["number"].as_u64().unwrap_or(0),
            branch: text(&pull["head"]["ref"]),
            url: text(&pull["html_url"]),
        }
    }
}

impl GitHub {
    /// The one into `base` from a branch of this repository whose name starts with `prefix`.
    pub async fn find_pull(&self, prefix: &str, base: &str) -> Result<Option<OpenPull>> {
        let pulls = self.api.list(&self.url("pulls?state=open&per_page=100")).await?;
        let is_ours = |pull: &&Value| {
            pull["base"]["ref"] == base && pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"]
        };
        Ok(pulls
            .iter()
            .filter(is_ours)
            .map(OpenPull::of)
            .find(|pull| pull.branch.starts_with(prefix)))
    }

    /// Whether a branch has ever had one. Its name has to be safe in a URL.
    pub async fn was_proposed(&self, branch: &str) -> Result<bool> {
        let pulls = self
            .api
            .list(&self.url(format!("pulls?state=all&head={}:{branch}", self.owner)))
            .await?;
        Ok(pulls.iter().any(|pull| pull["head"]["ref"] == branch))
    }

    /// Opens it or, if it is open, brings its text up to date.
    pub async fn propose(
        &self,
        branch: &str,
        base: &str,
        title: &str,
        summary: &str,
    ) -> Result<OpenPull> {
        let body = Note {
            opening: "wreck-it has done these tasks, each in one commit.",
            marker: "run",
            quotation: summary,
        }
        .body();
        let reply = match self.find_pull(branch, base).await? {
            Some(open) => {
                self.api
                    .write(
                        Method::PATCH,
                        &self.url(format!("pulls/{}", open.number)),
                        &json!({"body": body}),
                    )
                    .await?
            }
            None => {
                let pull = json!({"title": title, "head": branch, "base": base, "body": body});
                self.api.write(Method::POST, &self.url("pulls"), &pull).await?
            }
        };
        Ok(OpenPull::of(&reply.json()?))
    }
}
