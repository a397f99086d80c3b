//! Which model at which address, and which key may go there.

use std::time::Duration;

use reqwest::Url;
use serde_json::{Value, json};
use wreck_it_core::{AgentSettings, Problem, Provider, Refusal, text};

use super::client::SILENCE;
use super::dialects::{self, Dialect};
use crate::output::items;
use crate::variable;

pub(crate) const RETIREMENT: &str = "GitHub Models was retired on 2026-07-30";

const OPENROUTER: &str = "openrouter.ai";

/// Each service's own key. It goes there, over HTTPS, whoever named the address.
const OWN_KEYS: &[(&str, &str)] = &[
    ("api.anthropic.com", "ANTHROPIC_API_KEY"),
    ("api.openai.com", "OPENAI_API_KEY"),
    ("models.github.ai", "GITHUB_TOKEN"),
    ("ollama.com", "OLLAMA_API_KEY"),
    (OPENROUTER, "OPENROUTER_API_KEY"),
    ("generativelanguage.googleapis.com", "GEMINI_API_KEY"),
    ("api.deepseek.com", "DEEPSEEK_API_KEY"),
    ("api.groq.com", "GROQ_API_KEY"),
    ("api.mistral.ai", "MISTRAL_API_KEY"),
    ("api.x.ai", "XAI_API_KEY"),
];

struct Preset {
    dialect: &'static dyn Dialect,
    endpoint: Option<&'static str>,
    endpoint_variable: Option<&'static str>,
    /// Also goes to any endpoint that the user names on the command line or in the environment.
    key_variable: &'static str,
    /// A default has to be in the price table, or no limit on cost could be kept.
    model: Option<&'static str>,
}

fn preset(provider: Provider) -> Preset {
    let compatible = Preset {
        dialect: &dialects::Chat,
        endpoint: None,
        endpoint_variable: Some("OPENAI_BASE_URL"),
        key_variable: "OPENAI_API_KEY",
        model: None,
    };
    match provider {
        Provider::Anthropic => Preset {
            dialect: &dialects::Anthropic,
            endpoint: Some("https://api.anthropic.com"),
            endpoint_variable: Some("ANTHROPIC_BASE_URL"),
            key_variable: "ANTHROPIC_API_KEY",
            model: Some("claude-sonnet-5-5"),
        },
        Provider::OpenAi => Preset {
            dialect: &dialects::Responses,
            endpoint: Some("https://api.openai.com/v1"),
            model: Some("gpt-6.1-sol"),
            ..compatible
        },
        Provider::Ollama => Preset {
            dialect: &dialects::Ollama,
            endpoint: Some("http://127.0.0.1:11434"),
            endpoint_variable: Some("OLLAMA_HOST"),
            key_variable: "OLLAMA_API_KEY",
            model: None,
        },
        Provider::GitHubModels => Preset {
            endpoint: Some("https://models.github.ai/inference"),
            endpoint_variable: None,
            key_variable: "GITHUB_TOKEN",
            model: Some("openai/gpt-4.1"),
            ..compatible
        },
        _ => compatible,
    }
}

pub(super) struct Service {
    pub(super) provider: Provider,
    pub(super) dialect: &'static dyn Dialect,
    pub(super) endpoint: Url,
    pub(super) model: String,
    pub(super) key: Option<String>,
    /// What to do if the service wants other credentials.
    pub(super) sign_in: String,
}

impl Service {
    pub(super) async fn resolve(
        provider: Provider,
        settings: &AgentSettings,
        users_endpoint: Option<&str>,
    ) -> Result<Self, Refusal> {
        let preset = preset(provider);
        let in_environment = preset.endpoint_variable.and_then(variable);
        let named = settings.api_endpoint.as_deref().or(in_environment.as_deref());
        let endpoint = named.or(preset.endpoint).ok_or_else(|| {
            Problem::new(
                format!("the provider \"{provider}\" has no address"),
                "Give its base URL with --api-endpoint, such as http://127.0.0.1:8080/v1.",
            )
        })?;
        let endpoint = parse_endpoint(provider, endpoint)?;
        let users = [users_endpoint, in_environment.as_deref()].into_iter().flatten();
        let is_users = users
            .filter_map(|url| parse_endpoint(provider, url).ok())
            .any(|url| url.origin() == endpoint.origin());
        let mut service = Self {
            provider,
            dialect: preset.dialect,
            model: settings.model.as_deref().or(preset.model).unwrap_or_default().to_owned(),
            key: None,
            sign_in: String::new(),
            endpoint,
        };
        service.take_key(&preset, is_users)?;
        if service.model.is_empty() {
            service.model = service.choose_model().await?;
        } else if provider == Provider::Ollama && service.key.is_none() {
            service.ollama_models().await?;
        }
        Ok(service)
    }

    fn take_key(&mut self, preset: &Preset, endpoint_is_users: bool) -> Result<(), Refusal> {
        let variables = key_variables(&self.endpoint, preset.key_variable, endpoint_is_users);
        let found = variables.iter().find_map(|&name| Some((name, variable(name)?)));
        self.sign_in = match found.as_ref().map(|(name, _)| name).or(variables.first()) {
            Some(name) => format!("Set {name} to a valid key."),
            None => format!(
                "No key was sent, because a settings file names this address. To trust it with {}, name it \
                 with --api-endpoint{}.",
                preset.key_variable,
                preset.endpoint_variable.map(|name| format!(" or {name}")).unwrap_or_default(),
            ),
        };
        if found.is_none() && own_key(&self.endpoint).is_some() {
            let problem =
                Problem::new(format!("there is no key for {}", self.address()), &self.sign_in);
            return Err(Refusal::Agent(self.explain(problem)));
        }
        self.key = found.map(|(_, key)| key);
        Ok(())
    }

    async fn choose_model(&self) -> Result<String, Refusal> {
        if self.provider != Provider::Ollama {
            let message = format!("the provider \"{}\" has no default model", self.provider);
            return Err(Problem::new(message, "Name one with --model.").into());
        }
        let models = self.ollama_models().await?;
        for name in items(&models["models"]).iter().filter_map(|model| model["name"].as_str()) {
            let about = ask_ollama(&self.endpoint, "api/show", Some(json!({"model": name}))).await;
            // Old versions do not say what a model can do.
            let abilities = about.as_ref().and_then(|about| about["capabilities"].as_array());
            if abilities.is_none_or(|abilities| abilities.contains(&"tools".into())) {
                return Ok(name.to_owned());
            }
        }
        Err(self
            .unfit("Ollama has no model that can call tools", "Get one with `ollama pull NAME`."))
    }

    async fn ollama_models(&self) -> Result<Value, Refusal> {
        let models = ask_ollama(&self.endpoint, "api/tags", None).await;
        models.ok_or_else(|| {
            self.unfit("Ollama cannot be used: none answers", "Start it with `ollama serve`.")
        })
    }

    fn unfit(&self, what: &str, fix: &str) -> Refusal {
        Refusal::Agent(Problem::new(format!("{what} at {}", self.address()), fix))
    }

    /// The endpoint with no password or query, for showing.
    pub(super) fn address(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    pub(super) fn reports_cost(&self) -> bool {
        self.endpoint.host_str() == Some(OPENROUTER)
    }

    /// Adds the likeliest cause, where one is known.
    pub(super) fn explain(&self, problem: Problem) -> Problem {
        if self.provider != Provider::GitHubModels {
            return problem;
        }
        Problem::new(
            format!("{}. {RETIREMENT}", problem.message.trim_end_matches('.')),
            "Use --model-provider copilot, which takes a Copilot subscription, or any other provider. \
             `wreck-it doctor` lists those on this machine.",
        )
    }
}

/// The name of the provider's key, if that is set.
pub(crate) fn find_key(provider: Provider) -> Option<&'static str> {
    Some(preset(provider).key_variable).filter(|name| variable(name).is_some())
}

/// The address of an Ollama that is running.
pub(crate) async fn find_ollama() -> Option<String> {
    let preset = preset(Provider::Ollama);
    let named = preset.endpoint_variable.and_then(variable);
    let endpoint = parse_endpoint(Provider::Ollama, named.as_deref().or(preset.endpoint)?).ok()?;
    ask_ollama(&endpoint, "api/tags", None).await?.get("models")?;
    Some(endpoint.origin().ascii_serialization())
}

async fn ask_ollama(endpoint: &Url, path: &str, body: Option<Value>) -> Option<Value> {
    let (http, url) = (wreck_it_host::http::client(endpoint, SILENCE).ok()?, below(endpoint, path));
    let request = match body {
        Some(body) => http.post(url).body(body.to_string()),
        None => http.get(url),
    };
    let response =
        request.timeout(Duration::from_secs(3)).send().await.ok()?.error_for_status().ok()?;
    serde_json::from_slice(&response.bytes().await.ok()?).ok()
}

/// `path` under a base URL. People give the base with `/v1` and without, or the whole path.
pub(super) fn below(endpoint: &Url, path: &str) -> Url {
    let base = endpoint.path().trim_end_matches('/');
    let base = base.strip_suffix(path).map_or(base, |base| base.trim_end_matches('/'));
    let has_own_prefix = path.starts_with("v1/") || path.starts_with("api/");
    let base = match base {
        "" if !has_own_prefix => "/v1",
        _ if has_own_prefix => base.trim_end_matches("/v1"),
        _ => base,
    };
    let mut url = endpoint.clone();
    url.set_path(&format!("{base}/{path}"));
    url
}

fn parse_endpoint(provider: Provider, typed: &str) -> Result<Url, Problem> {
    let typed = typed.trim();
    // OLLAMA_HOST may be only a host, or only a port.
    let is_bare = provider == Provider::Ollama && !typed.contains("://");
    let host = if typed.starts_with(':') { "127.0.0.1" } else { "" };
    let url = Url::parse(&if is_bare { format!("http://{host}{typed}") } else { typed.to_owned() });
    let mut url =
        url.ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Problem::new(
                format!("the endpoint {:?} is not a URL", text::headline(typed, 60)),
                "Start it with https:// or http://.",
            )
        })?;
    if is_bare && url.port().is_none() && !typed.ends_with(":80") {
        let _ = url.set_port(Some(11434));
    }
    Ok(url)
}

fn own_key(endpoint: &Url) -> Option<&'static str> {
    let host = endpoint.host_str().filter(|_| endpoint.scheme() == "https")?;
    OWN_KEYS.iter().find(|&&(own, _)| own == host).map(|&(_, key)| key)
}

/// The variables whose value may be sent to `endpoint`, the best first. A settings file comes with
/// the repository, and so may be anyone's.
fn key_variables(
    endpoint: &Url,
    usual: &'static str,
    endpoint_is_users: bool,
) -> Vec<&'static str> {
    own_key(endpoint).into_iter().chain(endpoint_is_users.then_some(usual)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prices::tests::prices;

    #[test]
    fn a_key_goes_only_to_its_own_service_or_where_the_user_said() {
        for (url, is_users, expected) in [
            ("https://api.openai.com/v1", false, "OPENAI_API_KEY"),
            ("https://openrouter.ai/api/v1", false, "OPENROUTER_API_KEY"),
            ("http://api.openai.com/v1", false, ""),
            ("https://api.openai.com.example.org/v1", false, ""),
            ("https://api.openai.com@example.org/v1", false, ""),
            ("https://example.org/v1", true, "OPENAI_API_KEY"),
        ] {
            assert_eq!(
                key_variables(&url.parse().unwrap(), "OPENAI_API_KEY", is_users).join(" "),
                expected,
                "{url}"
            );
        }
    }

    #[test]
    fn base_urls_are_taken_as_people_give_them() {
        for (provider, typed, expected) in [
            (Provider::Anthropic, "https://h", "https://h/v1/messages"),
            (Provider::Anthropic, "https://h/proxy/v1/", "https://h/proxy/v1/messages"),
            (Provider::OpenAi, "https://h/openai/v1?v=2", "https://h/openai/v1/responses?v=2"),
            (Provider::OpenAiCompatible, "http://h:8080", "http://h:8080/v1/chat/completions"),
            (
                Provider::OpenAiCompatible,
                "http://h/v1/chat/completions",
                "http://h/v1/chat/completions",
            ),
            (Provider::Ollama, "0.0.0.0", "http://0.0.0.0:11434/api/chat"),
            (Provider::Ollama, ":99", "http://127.0.0.1:99/api/chat"),
            (Provider::Ollama, "http://h:11434/v1", "http://h:11434/api/chat"),
        ] {
            let url =
                below(&parse_endpoint(provider, typed).unwrap(), preset(provider).dialect.path());
            assert_eq!(url.as_str(), expected);
        }
        assert!(parse_endpoint(Provider::OpenAi, "localhost:8080").is_err());
    }

    #[test]
    fn the_default_models_have_a_price() {
        for provider in [Provider::Anthropic, Provider::OpenAi] {
            let metering = prices(provider, preset(provider).model).metering();
            assert_eq!(metering, wreck_it_core::Metering::TokensAndCost, "{provider}");
        }
    }
}
