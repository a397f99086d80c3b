//! Linters for all that clippy does not see.

use std::path::PathBuf;

use anyhow::Result;

use crate::shell::{cached, sh, show, workspace};

/// The TypeScript, in a folder that has its packages.
pub(crate) fn scripts() -> Result<PathBuf> {
    let source = workspace().join("xtask/github");
    let manifest = std::fs::read_to_string(source.join("package.json"))?;
    let install = format!(
        "cat > package.json <<'END'\n{manifest}END\nnpm install --silent --ignore-scripts --no-audit --no-fund"
    );
    let dir = cached("github-scripts", &install)?;
    sh(&source, &format!("cp *.ts tsconfig.json '{}'", dir.display()))?;
    Ok(dir)
}

pub(crate) fn typescript() -> Result<()> {
    show(&scripts()?, "node_modules/.bin/tsc; node_modules/.bin/oxlint --deny-warnings *.ts")
}

/// Workflows, the action and shell scripts.
pub(crate) fn workflows() -> Result<()> {
    let tools = cached(
        "workflow-linters",
        "micromamba create --yes --quiet --prefix ./conda --channel conda-forge actionlint shellcheck
         python3 -m venv python; python/bin/pip install --quiet --disable-pip-version-check zizmor check-jsonschema",
    )?;
    let workflows = ".github/workflows/*.yml templates/workflows/*.yml";
    let script = format!(
        "PATH='{0}/conda/bin:{0}/python/bin':$PATH
         actionlint {workflows}; shellcheck action/*.sh .ci/run
         check-jsonschema --builtin-schema vendor.github-actions action/action.yml
         zizmor --offline --quiet {workflows} action/action.yml",
        tools.display()
    );
    show(workspace(), &script)
}

pub(crate) fn dependencies() -> Result<()> {
    let tools = cached(
        "dependency-linters",
        "micromamba create --yes --quiet --prefix ./conda --channel conda-forge cargo-deny cargo-machete",
    )?;
    let script = format!(
        "PATH='{}/conda/bin':$PATH; cargo deny --workspace check licenses bans sources; cargo-machete crates xtask",
        tools.display()
    );
    show(workspace(), &script)
}
