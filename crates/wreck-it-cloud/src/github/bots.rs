//! GitHub's hosted agents.

use serde::Deserialize;
use serde_json::{Value, json};
use wreck_it_core::{AgentError, Problem, text};

use super::{GitHub, Nodes};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bot {
    /// What follows `@` to call it, and the name of its own check run.
    pub(crate) name: &'static str,
    app: &'static str,
    account: u64,
}

pub(crate) const BOTS: &[Bot] = &[
    Bot { name: "copilot", app: "copilot-swe-agent", account: 198_982_749 },
    Bot { name: "claude", app: "anthropic-code-agent", account: 242_468_646 },
    Bot { name: "codex", app: "openai-code-agent", account: 242_516_109 },
];

pub(crate) const ACTOR: &str =
    "fragment Who on Actor { __typename login ... on Bot { id databaseId } }";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Actor {
    #[serde(rename = "__typename")]
    pub(crate) kind: String,
    pub(crate) login: String,
    pub(crate) id: String,
    pub(crate) database_id: Option<u64>,
}

impl Bot {
    /// With no name it is Copilot.
    pub(crate) fn named(name: Option<&str>) -> Result<Self, Problem> {
        let name = name.unwrap_or(BOTS[0].name).trim_end_matches("[bot]").to_lowercase();
        BOTS.iter().copied().find(|bot| name == bot.name || name == bot.app).ok_or_else(|| {
            let fix = format!("Use one of: {}.", text::list(BOTS.iter().map(|bot| bot.name), 9));
            Problem::new(format!("GitHub has no cloud agent named {name:?}"), fix)
        })
    }

    /// People have accounts with the short names too.
    pub(crate) fn is(self, actor: &Actor) -> bool {
        actor.kind == "Bot" && (actor.login == self.app || actor.database_id == Some(self.account))
    }
}

impl GitHub {
    /// The agent's id, if it can be given work here.
    pub(crate) async fn find_bot(&self, bot: Bot) -> Result<String> {
        let query = "query Agents($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { \
                     suggestedActors(capabilities: [CAN_BE_ASSIGNED], first: 100) { nodes { ...Who } } } }";
        let mut data: Value = self.query(&format!("{query} {ACTOR}"), json!({})).await?;
        let actors: Nodes<Actor> =
            serde_json::from_value(data["repository"]["suggestedActors"].take())
                .unwrap_or_default();
        actors.0.into_iter().find(|actor| bot.is(actor)).map(|actor| actor.id).ok_or_else(|| {
            AgentError::Unusable(Problem::new(
                format!("{} cannot be assigned to issues in {}", bot.name, self.slug()),
                "Use a personal access token, not the workflow's own, of someone with a paid Copilot plan and write \
                 access, and turn the agent on for the repository.",
            ))
        })
    }

    /// Starts the agent with this id on an issue or, with none, takes every assignee off it.
    pub(crate) async fn assign(&self, issue: &str, bot: Option<(&str, &str)>) -> Result<()> {
        let mutation = "mutation Assign($input: ReplaceActorsForAssignableInput!) { \
                        replaceActorsForAssignable(input: $input) { clientMutationId } }";
        let input = match bot {
            Some((id, base)) => {
                json!({"assignableId": issue, "actorIds": [id], "agentAssignment": {"baseRef": base}})
            }
            None => json!({"assignableId": issue, "actorIds": []}),
        };
        self.mutate(mutation, input).await?.map_err(|why| {
            AgentError::Unusable(Problem::new(
                format!("GitHub refused to assign the agent: {why}"),
                "Check the token's rights.",
            ))
        })
    }
}
