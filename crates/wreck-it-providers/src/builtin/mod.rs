//! wreck-it's own agent, for users who have only a key or a local model.

mod client;
mod conversation;
mod dialects;
mod job;
mod service;
mod tools;

pub(crate) use dialects::anthropic_usage;
pub(crate) use service::{RETIREMENT, find_key, find_ollama};
use wreck_it_core::{
    Activity, Agent, AgentError, AgentSettings, Metering, Observer, Profile, Provider, Refusal,
    Request, async_trait,
};
use wreck_it_host::process::Confinement;

use self::client::Client;
use self::job::Job;
use self::service::Service;
use crate::prices::Prices;

const MAX_TURNS: u32 = 200;
/// Every request pays for all that came before, so a larger window is not filled unless asked for.
const LARGEST_CONTEXT: u64 = 200_000;
/// Ollama's own default can be as small as 4,096 tokens.
const OLLAMA_CONTEXT: u64 = 65_536;

pub(crate) struct BuiltIn {
    client: Client,
    prices: Prices,
    /// In tokens.
    context: u64,
    max_turns: u32,
}

impl BuiltIn {
    /// `users_endpoint` is the one that was named on the command line or in the environment.
    pub(crate) async fn new(
        provider: Provider,
        settings: &AgentSettings,
        users_endpoint: Option<&str>,
        prices: Prices,
    ) -> Result<Self, Refusal> {
        let service = Service::resolve(provider, settings, users_endpoint).await?;
        let prices = prices.of_service(service.endpoint.as_str(), &service.model);
        let usual = || match provider {
            Provider::Ollama => OLLAMA_CONTEXT,
            _ => prices.context_window().unwrap_or(LARGEST_CONTEXT).min(LARGEST_CONTEXT),
        };
        Ok(Self {
            context: settings.context_tokens.map_or_else(usual, u64::from),
            max_turns: settings.max_turns.map_or(MAX_TURNS, u32::from),
            client: Client::new(service).map_err(Refusal::Agent)?,
            prices,
        })
    }
}

#[async_trait]
impl Agent for BuiltIn {
    async fn profile(&self) -> Result<Profile, Refusal> {
        let service = &self.client.service;
        let shell = if Confinement::is_enforced() {
            "its shell can write only to the slot, temporary folders and package caches"
        } else {
            "its shell has your rights, because Landlock is not to be had here"
        };
        Ok(Profile {
            metering: if service.reports_cost() {
                Metering::TokensAndCost
            } else {
                self.prices.metering()
            },
            priced_as: Some(self.prices.name().to_owned()),
            ..Profile::new(format!(
                "the built-in agent ({} at {}); {shell}",
                service.model,
                service.address()
            ))
        })
    }

    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        observer.observe(Activity::Model(&self.client.service.model));
        let job = Job::new(self, request, observer);
        job.map_err(|error| AgentError::Unusable(error.into()))?.run().await
    }
}
