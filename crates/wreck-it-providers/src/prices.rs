//! What tokens cost, where an agent does not say: the user's price, else the price table's.

use std::collections::BTreeMap;
use std::sync::Arc;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};
use wreck_it_core::{Metering, Price, Provider, Usage};

/// No model's higher rate for long requests begins below this many tokens.
const SHORT_REQUEST: f64 = 30_000.0;

/// For estimates. Code has more tokens to the byte than prose does.
pub(crate) const BYTES_PER_TOKEN: usize = 3;

pub(crate) fn tokens_in(bytes: usize) -> u64 {
    (bytes / BYTES_PER_TOKEN) as u64
}

#[derive(Clone, Debug)]
pub(crate) struct Prices {
    users: Arc<BTreeMap<String, Price>>,
    /// The name of its table.
    agent: String,
    provider: Provider,
    /// The one that the settings name.
    model: Option<String>,
    /// Services sell the same model at different prices.
    endpoint: Option<String>,
}

impl Prices {
    pub(crate) fn new(
        users: Arc<BTreeMap<String, Price>>,
        agent: &str,
        provider: Provider,
        model: Option<String>,
    ) -> Self {
        Self { users, agent: agent.to_owned(), provider, model, endpoint: None }
    }

    pub(crate) fn of_service(self, endpoint: &str, model: &str) -> Self {
        Self { endpoint: Some(endpoint.to_owned()), model: Some(model.to_owned()), ..self }
    }

    /// The name under which the user can give a price.
    pub(crate) fn name(&self) -> &str {
        self.model.as_deref().unwrap_or(self.provider.as_str())
    }

    /// For an agent that reports neither a cost nor which model it called.
    pub(crate) fn metering(&self) -> Metering {
        match self.of_call(None, Usage::default()).cost_usd {
            Some(_) => Metering::TokensAndCost,
            None => Metering::Tokens,
        }
    }

    /// Fills in the cost of one request. `model` is the one that the agent says it called.
    pub(crate) fn of_call(&self, model: Option<&str>, usage: Usage) -> Usage {
        self.fill_in(model, usage, 1.0)
    }

    /// The same for the sum of many requests, which must not be taken for one very long one.
    pub(crate) fn of_total(&self, model: Option<&str>, usage: Usage) -> Usage {
        self.fill_in(model, usage, (usage.input_tokens as f64 / SHORT_REQUEST).max(1.0))
    }

    pub(crate) fn context_window(&self) -> Option<u64> {
        let found = self.look_up(self.model.as_deref()?, &Usage::default(), 1.0)?;
        let provider = Calculator::bundled().providers().find(|it| it.id() == found.provider_id)?;
        provider.models().find(|model| model.id() == found.model_id)?.context_window()
    }

    fn fill_in(&self, model: Option<&str>, usage: Usage, requests: f64) -> Usage {
        let names = [model, self.model.as_deref(), Some(self.agent.as_str())];
        let by_provider =
            || Some(self.users.iter().find(|(name, _)| name.parse() == Ok(self.provider))?.1);
        let users = || {
            Some(
                names
                    .iter()
                    .find_map(|name| self.users.get((*name)?))
                    .or_else(by_provider)?
                    .of(&usage),
            )
        };
        let listed = || {
            let found = self.look_up(model.or(self.model.as_deref())?, &usage, requests)?;
            // The table has entries with no price in them.
            let is_priced = found.total_price > 0.0 || usage.tokens() == 0;
            is_priced.then_some(found.total_price * requests)
        };
        // Agents write 0 for a model whose price they do not know.
        let own = usage.cost_usd.filter(|&cost| cost > 0.0);
        Usage { cost_usd: own.or_else(users).or_else(listed), ..usage }
    }

    fn look_up(&self, model: &str, usage: &Usage, requests: f64) -> Option<PriceCalculation> {
        // What Ollama serves has the name of a model that others sell, but not its price.
        if self.provider == Provider::Ollama {
            return None;
        }
        let counts = [
            (UsageKey::INPUT_TOKENS, usage.input_tokens),
            (UsageKey::CACHE_READ_TOKENS, usage.cache_read_tokens),
            (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens),
            (UsageKey::OUTPUT_TOKENS, usage.output_tokens),
        ];
        let counts = counts.map(|(key, tokens)| (key, tokens as f64 / requests)).into();
        let at_service = self.endpoint.as_deref().and_then(|url| {
            let request = PriceRequest::new(model, &counts).with_provider_api_url(url);
            genai_prices::calculate(&request).ok()
        });
        // As in `openai/gpt-5`.
        let bare = model.rsplit('/').next().unwrap_or(model);
        at_service.or_else(|| genai_prices::calculate(&PriceRequest::new(bare, &counts)).ok())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    /// The user's price for `mine` is a dollar a million tokens.
    pub(crate) fn prices(provider: Provider, model: Option<&str>) -> Prices {
        let users = serde_json::from_value(json!({"mine": {"input": 1, "output": 1}})).unwrap();
        Prices::new(Arc::new(users), "default", provider, model.map(str::to_owned))
    }

    #[test]
    fn the_cost_is_the_agents_else_the_users_else_the_tables_else_unknown() {
        let tokens = Usage {
            input_tokens: 3_000_000,
            cache_read_tokens: 2_000_000,
            output_tokens: 1_000_000,
            ..Usage::default()
        };
        for (provider, model, own, expected) in [
            (Provider::Codex, "mine", Some(9.0), "9.00"),
            (Provider::Codex, "mine", Some(0.0), "4.00"),
            // 2.50 in, 0.25 cached and 15 out, and not the rates for one request of three million.
            (Provider::Codex, "gpt-5.4", None, "18.00"),
            (Provider::OpenCode, "openai/gpt-5.4", None, "18.00"),
            (Provider::Codex, "unheard-of", Some(0.0), "unknown"),
            (Provider::Ollama, "gpt-5.4", None, "unknown"),
        ] {
            let usage =
                prices(provider, Some(model)).of_total(None, Usage { cost_usd: own, ..tokens });
            let cost = usage.cost_usd.map_or("unknown".to_owned(), |cost| format!("{cost:.2}"));
            assert_eq!(cost, expected, "{model}");
        }
    }
}
