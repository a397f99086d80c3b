//! Which security scanners apply to a project, and what their reports say.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use wreck_it_core::text;
use wreck_it_host::Result;

use crate::tree::{Tree, run_in};

pub(crate) struct Scanner {
    pub(crate) name: &'static str,
    /// The first is the lock file, which a workspace has only at its root.
    signs: [&'static str; 2],
    read: fn(&Value) -> Option<Vec<Finding>>,
}

const SCANNERS: &[Scanner] = &[
    Scanner { name: "cargo audit", signs: ["Cargo.lock", "Cargo.toml"], read: read_cargo },
    Scanner { name: "npm audit", signs: ["package-lock.json", "package.json"], read: read_npm },
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    package: String,
    /// `critical`, `high`, `medium`, `moderate`, `low`, `info`, `none` or `unrated`.
    severity: String,
    title: String,
    /// Where to read about it.
    advisory: String,
    fix: String,
}

impl Finding {
    /// Many RustSec advisories have no rating, and nothing says that those are mild.
    pub(crate) fn is_serious(&self) -> bool {
        !["medium", "moderate", "low", "info", "none"].contains(&self.severity.as_str())
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({}): {}", self.package, self.severity, text::headline(&self.title, 100))
    }
}

/// Each scanner that applies, and the command that runs it from the work directory.
pub(crate) fn scanners(
    tree: &dyn Tree,
    work_dir: &Path,
) -> Result<Vec<(&'static Scanner, String)>> {
    let mut found = Vec::new();
    for scanner in SCANNERS {
        for (sign, folder) in scanner
            .signs
            .iter()
            .flat_map(|sign| work_dir.ancestors().map(move |folder| (sign, folder)))
        {
            if tree.has(&folder.join(sign))? {
                found
                    .push((scanner, run_in(folder, work_dir, &format!("{} --json", scanner.name))));
                break;
            }
        }
    }
    Ok(found)
}

impl Scanner {
    /// `None` unless it is a whole report. Both scanners exit with 1 for findings and for errors alike.
    pub(crate) fn findings_in(&self, report: &[u8]) -> Option<Vec<Finding>> {
        (self.read)(&serde_json::from_slice(report).ok()?)
    }
}

fn words(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn read_cargo(report: &Value) -> Option<Vec<Finding>> {
    // An empty database finds nothing.
    report["database"]["advisory-count"].as_u64().filter(|&count| count > 0)?;
    let finding = |found: &Value| {
        found["advisory"].as_object()?;
        let rating =
            found["advisory"]["cvss"].as_str().and_then(|vector| vector.parse::<cvss::Cvss>().ok());
        let patched = found["versions"]["patched"].as_array().into_iter().flatten().map(words);
        Some(Finding {
            package: format!(
                "{} {}",
                words(&found["package"]["name"]),
                words(&found["package"]["version"])
            ),
            severity: rating.map_or("unrated".to_owned(), |rating| rating.severity().to_string()),
            title: words(&found["advisory"]["title"]),
            advisory: words(&found["advisory"]["id"]),
            fix: text::list(patched, 10),
        })
    };
    report["vulnerabilities"]["list"].as_array()?.iter().map(finding).collect()
}

fn read_npm(report: &Value) -> Option<Vec<Finding>> {
    let finding = |(name, found): (&String, &Value)| {
        // A cause is an advisory, or the name of another package in the report.
        let causes = || found["via"].as_array().into_iter().flatten();
        let title = |cause: &Value| {
            cause
                .as_str()
                .map_or_else(|| words(&cause["title"]), |other| format!("through {other}"))
        };
        Finding {
            package: format!("{name} {}", words(&found["range"])),
            severity: words(&found["severity"]),
            title: text::list(causes().map(title), 10),
            advisory: text::list(causes().filter_map(|cause| cause["url"].as_str()), 10),
            fix: match &found["fixAvailable"] {
                Value::Bool(true) => "npm audit fix".to_owned(),
                Value::Object(_) => format!(
                    "{}@{}",
                    words(&found["fixAvailable"]["name"]),
                    words(&found["fixAvailable"]["version"])
                ),
                _ => String::new(),
            },
        }
    };
    report["metadata"]["vulnerabilities"].as_object()?;
    Some(report["vulnerabilities"].as_object()?.iter().map(finding).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rust_advisory_is_serious_unless_its_score_says_otherwise() {
        for (vector, severity, is_serious) in [
            (json!("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"), "critical", true),
            (json!("CVSS:3.1/AV:L/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"), "medium", false),
            (
                json!("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N"),
                "high",
                true,
            ),
            (Value::Null, "unrated", true),
        ] {
            let report = json!({"database": {"advisory-count": 1}, "vulnerabilities": {"list": [{"advisory": {"cvss": vector}}]}});
            let finding = &read_cargo(&report).unwrap()[0];
            assert_eq!((finding.severity.as_str(), finding.is_serious()), (severity, is_serious));
        }
    }

    #[test]
    fn an_error_or_an_empty_database_is_no_report() {
        assert_eq!(
            read_cargo(
                &json!({"database": {"advisory-count": 0}, "vulnerabilities": {"list": []}})
            ),
            None
        );
        assert_eq!(read_npm(&json!({"error": {"code": "ENOLOCK"}})), None);
    }
}
