//! The body that each kind of receiver takes.

use reqwest::Url;
use serde_json::json;
use wreck_it_core::{Status, text};

use super::news::News;

/// Telegram's limit is 4,096 characters.
const TELEGRAM_BYTES: usize = 3_500;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Webhook,
    Slack,
    Discord,
    Telegram { chat: String },
    Command,
}

impl Shape {
    pub(super) fn of_webhook(url: &Url) -> Self {
        let (host, path) = (url.host_str().unwrap_or_default(), url.path().trim_end_matches('/'));
        let is_on = |domains: [&str; 2]| {
            domains.iter().any(|domain| host == *domain || host.ends_with(&format!(".{domain}")))
        };
        let is_discord = is_on(["discord.com", "discordapp.com"]) && path.contains("/webhooks/");
        // Slack's workflow triggers take any flat object, and Discord can speak Slack's shape.
        let is_slack = is_on(["slack.com", "slack-gov.com"]) && path.starts_with("/services/");
        if is_slack || is_discord && path.ends_with("/slack") {
            Self::Slack
        } else if is_discord {
            Self::Discord
        } else {
            Self::Webhook
        }
    }

    /// `None` if this kind of receiver is not told of such news.
    pub(super) fn body(&self, news: &News) -> Option<String> {
        let body = match news {
            News::Status { task, status, description, timestamp } => {
                let status =
                    if *status == Status::InProgress { "in_progress" } else { status.as_str() };
                let line = || {
                    format!(
                        "[{task}] {}: {}",
                        status.replace('_', " "),
                        text::headline(description, 300)
                    )
                };
                match self {
                    Self::Webhook => {
                        json!({"task_id": task, "status": status, "timestamp": timestamp, "description": description})
                    }
                    Self::Slack => {
                        json!({"text": line().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', "@\u{200b}"), "mrkdwn": false})
                    }
                    Self::Discord => {
                        json!({"content": without_markdown(&text::headline(&line(), 900)), "allowed_mentions": {"parse": []}})
                    }
                    Self::Telegram { .. } | Self::Command => return None,
                }
            }
            News::Milestone { event, task, text, timestamp } => match self {
                // With no `parse_mode`, text stays text.
                Self::Telegram { chat } => {
                    json!({"chat_id": chat, "text": text::excerpt(text, TELEGRAM_BYTES), "link_preview_options": {"is_disabled": true}})
                }
                Self::Command => {
                    json!({"event": event, "task_id": task, "text": text, "timestamp": timestamp})
                }
                Self::Webhook | Self::Slack | Self::Discord => return None,
            },
        };
        Some(format!("{body}\n"))
    }
}

fn without_markdown(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\*_~`|[]<>#".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_gets_its_shape_and_no_text_can_summon_anyone() {
        let description = "<!channel> @everyone *now*\nmore".to_owned();
        let news = News::Status {
            task: "a".parse().unwrap(),
            status: Status::InProgress,
            description: description.clone(),
            timestamp: 7,
        };
        let plain = json!({"task_id": "a", "status": "in_progress", "timestamp": 7, "description": description});
        let slack = json!({"text": "[a] in progress: &lt;!channel&gt; @\u{200b}everyone *now*", "mrkdwn": false});
        let discord = json!({"content": r"\[a\] in progress: \<!channel\> @everyone \*now\*", "allowed_mentions": {"parse": []}});
        for (url, expected) in [
            ("https://hooks.slack.com/services/T/B/x", &slack),
            ("https://discord.com/api/webhooks/1/x/slack", &slack),
            ("https://discord.com/api/v10/webhooks/1/x?wait=true", &discord),
            ("https://ptb.discordapp.com/api/webhooks/1/x", &discord),
            ("https://hooks.slack.com/triggers/T/1/x", &plain),
            ("https://notdiscord.com/api/webhooks/1/x", &plain),
        ] {
            let body = Shape::of_webhook(&url.parse().unwrap()).body(&news).unwrap();
            assert_eq!(
                &serde_json::from_str::<serde_json::Value>(&body).unwrap(),
                expected,
                "{url}"
            );
        }
    }
}
