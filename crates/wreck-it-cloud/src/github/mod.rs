//! One repository on GitHub, or on an Enterprise Server.

pub(crate) mod bots;
pub(crate) mod ci;
mod graphql;
pub(crate) mod notes;
mod transport;

use std::sync::Arc;

use reqwest::Url;
use tokio::sync::OnceCell;
use wreck_it_core::{Config, Problem, Refusal};
use wreck_it_host::git::{Repo, Settings};
use wreck_it_host::variable;

pub(crate) use self::graphql::Nodes;
use self::transport::Transport;

const API: &str = "https://api.github.com";

pub struct GitHub {
    pub(crate) owner: String,
    name: String,
    pub(crate) api: Transport,
    graphql_url: String,
    /// Whose token it is.
    viewer: OnceCell<String>,
}

impl GitHub {
    /// The repository that the checkout is a clone of. Nothing is sent yet.
    pub async fn of(repo: &Repo, config: &Config) -> Result<Arc<Self>, Refusal> {
        let from_remote = async {
            let remote = repo.push_remote(&Settings::read(repo).await.ok()?, "HEAD").await.ok()?;
            slug_in(&repo.remote_url(&remote).await.ok()?)
        };
        let slug = match variable("GITHUB_REPOSITORY") {
            None => from_remote.await.or_else(|| config.github_repo.clone()),
            slug => slug,
        };
        let unknown = || {
            let fix =
                "Set GITHUB_REPOSITORY, or github_repo in .wreck-it/config.toml, to OWNER/NAME.";
            Problem::new("the remote does not say which GitHub repository this is", fix)
        };
        Self::named(&slug.ok_or_else(unknown)?, config)
    }

    /// The address comes only from the environment, so that no file in a repository can redirect the token.
    pub fn named(slug: &str, config: &Config) -> Result<Arc<Self>, Refusal> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (owner, name) = slug
            .split_once('/')
            .filter(|(owner, name)| is_name(owner) && is_name(name))
            .ok_or_else(|| {
                Problem::new(
                    format!("{slug:?} is not a repository's name"),
                    "Write it as OWNER/NAME.",
                )
            })?;
        let token = variable("GITHUB_TOKEN")
            .or_else(|| variable("GH_TOKEN"))
            .or_else(|| config.github_token.clone());
        let token = token.ok_or_else(|| {
            let fix = "Set GITHUB_TOKEN to a personal access token with the repo scope.";
            Refusal::Agent(Problem::new("there is no GitHub token", fix))
        })?;
        let api = variable("GITHUB_API_URL").unwrap_or_else(|| API.to_owned());
        let api = api.trim_end_matches('/');
        let graphql_url = variable("GITHUB_GRAPHQL_URL")
            .unwrap_or_else(|| format!("{}/graphql", api.trim_end_matches("/v3")));
        let api = Transport::new(api, token)?;
        Ok(Arc::new(Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
            api,
            graphql_url,
            viewer: OnceCell::new(),
        }))
    }

    pub fn slug(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// The address of something in the repository.
    pub(crate) fn url(&self, path: impl std::fmt::Display) -> String {
        format!("{}/repos/{}/{path}", self.api.root, self.slug())
    }

    /// Whether workflows on a cloud agent's pushes wait for a person. `None` if GitHub does not say.
    pub async fn holds_workflows(&self) -> Option<bool> {
        let reply =
            self.api.get(&self.url("copilot/cloud-agent/configuration"), None).await.ok()?;
        reply.body["require_actions_workflow_approval"].as_bool()
    }
}

/// Only a remote on the server that the token is for names one of its repositories.
fn slug_in(remote: &str) -> Option<String> {
    let url = Url::parse(remote).ok().filter(Url::has_host);
    let url =
        url.or_else(|| Url::parse(&format!("ssh://{}", remote.replacen(':', "/", 1))).ok())?;
    let api = Url::parse(&variable("GITHUB_API_URL").unwrap_or_else(|| API.to_owned())).ok()?;
    let server = api.host_str()?.trim_start_matches("api.");
    let slug = url.path().trim_matches('/').trim_end_matches(".git");
    (url.host_str()?.trim_start_matches("ssh.") == server).then(|| slug.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_names_its_repository_in_each_form() {
        for remote in [
            "https://github.com/a/b.git",
            "git@github.com:a/b.git",
            "ssh://git@ssh.github.com:443/a/b/",
        ] {
            assert_eq!(slug_in(remote).as_deref(), Some("a/b"), "{remote}");
        }
        assert_eq!(["https://example.com/a/b", "/srv/a/b"].map(slug_in), [None, None]);
    }
}
