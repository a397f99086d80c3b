//! The demo's scripted agent. No model is involved.

use std::time::Duration;

use wreck_it_core::{
    Activity, Agent, AgentError, Observer, Profile, Refusal, Request, async_trait,
};
use wreck_it_host::files;

/// Long enough for a person to follow the log.
const THINKING: Duration = Duration::from_millis(500);

const README: &str = "# Temperatures\n\nConversions, as shell functions.\n\n    \
                      . lib/fahrenheit.sh; fahrenheit 100   # 212\n    \
                      . lib/kelvin.sh; kelvin 100           # 373\n";

pub(super) struct Scripted;

#[async_trait]
impl Agent for Scripted {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile::new("scripted for this demo; no model, key or network"))
    }

    fn may_be_a_script(&self) -> bool {
        true
    }

    async fn work(
        &self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<String, AgentError> {
        tokio::time::sleep(THINKING).await;
        // It corrects itself only if the prompt really does carry the check's output.
        let was_caught = request.prompt.contains("gave 132, expected 212");
        let task = request.launch.variable("WRECK_IT_TASK_ID").and_then(|id| id.to_str());
        let edits: &[(&str, &str)] = match task.unwrap_or_default() {
            "fahrenheit" if was_caught => {
                &[("lib/fahrenheit.sh", "fahrenheit() { echo $(($1 * 9 / 5 + 32)); }\n")]
            }
            "fahrenheit" => &[
                ("lib/fahrenheit.sh", "fahrenheit() { echo $(($1 * (9 / 5) + 32)); }\n"),
                ("tests/fahrenheit_test.sh", "expect 32 fahrenheit 0\nexpect 212 fahrenheit 100\n"),
            ],
            "kelvin" => &[
                ("lib/kelvin.sh", "kelvin() { echo $(($1 + 273)); }\n"),
                ("tests/kelvin_test.sh", "expect 373 kelvin 100\n"),
            ],
            _ => &[("README.md", README)],
        };
        for (name, text) in edits {
            files::write(&request.launch.dir.join(name), text)
                .map_err(|error| AgentError::Unusable(error.into()))?;
            observer.observe(Activity::Text(&format!("(scripted) wrote {name}\n")));
        }
        let message = "Done. All tests pass.".to_owned();
        observer.observe(Activity::Text(&message));
        Ok(message)
    }
}
