//! Queries and mutations. Their text is fixed, and all else goes in variables.

use http::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use wreck_it_core::{AgentError, Problem, text};

use super::GitHub;
use super::transport::Reply;
use crate::{Result, unavailable};

/// The items of a connection, less any that are hidden from the token.
#[derive(Clone, Debug)]
pub(crate) struct Nodes<T>(pub(crate) Vec<T>);

impl<T> Default for Nodes<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Nodes<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Connection<T> {
            nodes: Option<Vec<Option<T>>>,
        }
        let nodes = Option::<Connection<T>>::deserialize(deserializer)?.and_then(|it| it.nodes);
        Ok(Self(nodes.into_iter().flatten().flatten().collect()))
    }
}

impl GitHub {
    /// It is given `$owner` and `$name`.
    pub(crate) async fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
    ) -> Result<T> {
        (variables["owner"], variables["name"]) = (json!(self.owner), json!(self.name));
        let body = json!({"query": query, "variables": variables});
        let data = data(self.api.read(Method::POST, &self.graphql_url, Some(&body), None).await?)?;
        let data = data.map_err(|why| {
            AgentError::Unusable(Problem::new(
                format!("GitHub refused: {why}"),
                format!("Check that the token can use {}.", self.slug()),
            ))
        })?;
        serde_json::from_value(data)
            .map_err(|error| unavailable(format!("GitHub's answer cannot be read: {error}")))
    }

    /// Gives GitHub's reason if it refuses.
    pub(crate) async fn mutate(&self, mutation: &str, input: Value) -> Result<Result<(), String>> {
        let body = json!({"query": mutation, "variables": {"input": input}});
        Ok(data(self.api.write(Method::POST, &self.graphql_url, &body).await?)?.map(drop))
    }

    pub(crate) async fn viewer(&self) -> Result<&str> {
        let ask = async || {
            let reply = self.api.get(&format!("{}/user", self.api.root), None).await?;
            // An app's token, such as a workflow's own, can ask this only through GraphQL.
            let user = if reply.status == http::StatusCode::FORBIDDEN {
                let body = json!({"query": "query Viewer { viewer { login } }"});
                data(self.api.read(Method::POST, &self.graphql_url, Some(&body), None).await?)?
                    .map_err(unavailable)?["viewer"]
                    .take()
            } else {
                reply.json()?
            };
            user["login"]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| unavailable("GitHub does not say whose token this is"))
        };
        self.viewer.get_or_try_init(ask).await.map(String::as_str)
    }
}

fn data(reply: Reply) -> Result<Result<Value, String>> {
    let errors = reply.body["errors"].as_array().map(Vec::as_slice).unwrap_or_default();
    // An issue may have been deleted, and a fine-grained token cannot be allowed to read check runs.
    let is_harmless = |error: &&Value| {
        let path = error["path"].as_array().map(Vec::as_slice).unwrap_or_default();
        error["type"] == "NOT_FOUND" && path.len() == 2 && path[0] == "repository"
            || error["type"] == "FORBIDDEN" && path.contains(&json!("contexts"))
    };
    let Some(error) = errors.iter().find(|error| !is_harmless(error)) else {
        return reply.json().map(|mut body| Ok(body["data"].take()));
    };
    let message = text::headline(error["message"].as_str().unwrap_or_default(), 300);
    match error["type"].as_str() {
        Some("RATE_LIMITED" | "RATE_LIMIT") => Err(reply.rate_limit()),
        None if message.starts_with("Something went wrong") => Err(unavailable(message)),
        _ => Ok(Err(message)),
    }
}
