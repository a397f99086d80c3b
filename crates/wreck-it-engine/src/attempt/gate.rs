//! A security gate: scanners, and no model.

use serde_json::json;
use wreck_it_core::{CheckKind, Event, Proof, Setback, SetbackKind, text};
use wreck_it_host::files;
use wreck_it_host::process::{Program, Stream};

use super::{Attempt, Brief, Passed, Stage};
use crate::audit::{self, Finding, Scanner};
use crate::tree::Commit;

const MAX_REPORT_BYTES: usize = 64 << 20;

impl Attempt {
    pub(super) async fn audit(&mut self, brief: &Brief) -> Stage<Passed> {
        let scanners =
            audit::scanners(&Commit(&self.shop.repo, &brief.base), &self.shop.subfolder)?;
        if scanners.is_empty() {
            return Err(Setback::new(
                SetbackKind::Check,
                "no scanner applies: there is no Cargo.toml or package.json",
            )
            .into());
        }
        let mut findings = Vec::new();
        for (scanner, command) in &scanners {
            findings.extend(self.scan(scanner, command).await?);
        }
        findings.sort_by_key(|finding| !finding.is_serious());
        let serious: Vec<_> =
            findings.iter().filter(|it| it.is_serious()).map(Finding::to_string).collect();
        let commands: Vec<_> =
            scanners.iter().map(|(scanner, _)| scanner.name.to_owned()).collect();
        let report =
            json!({"passed": serious.is_empty(), "scanners": commands, "findings": findings});
        let report = self.shop.secrets.redact(&format!("{report:#}\n"));
        let outputs = self.task.outputs.iter().map(|output| self.files.output(&output.name));
        outputs.chain([self.files.message()]).try_for_each(|file| files::write(&file, &report))?;
        if serious.is_empty() {
            return Ok(Passed::Done(Proof::Audited { commands }));
        }
        let reason = format!("the audit has {}", text::count(serious.len(), "serious finding"));
        Err(Setback::new(SetbackKind::Findings, reason)
            .with_detail(text::excerpt(&serious.join("\n"), 9_000))
            .into())
    }

    async fn scan(&self, scanner: &Scanner, command: &str) -> Stage<Vec<Finding>> {
        let (task, attempt, kind) = (self.task.id.clone(), self.id, CheckKind::Audit);
        self.emit(Event::CheckStarted {
            task: task.clone(),
            attempt,
            kind,
            command: command.to_owned(),
        });
        let mut report = Vec::new();
        let keep = |stream, bytes: &[u8]| {
            if stream == Stream::Stdout && report.len() < MAX_REPORT_BYTES {
                report.extend_from_slice(bytes);
            }
        };
        let ran =
            self.run(command, Program::shell(command).under(&self.slot.launch()), keep).await?;
        let findings = scanner.findings_in(&report).filter(|_| ran.status.is_some());
        let passed =
            findings.as_ref().is_some_and(|findings| !findings.iter().any(Finding::is_serious));
        self.emit(Event::CheckFinished { task, attempt, kind, passed });
        findings.ok_or_else(|| {
            let reason = format!(
                "`{}` gave no report: it, its lock file or its database may be missing",
                scanner.name
            );
            Setback::new(SetbackKind::Check, reason).with_detail(ran.output).into()
        })
    }
}
