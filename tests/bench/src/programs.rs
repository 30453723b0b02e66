//! What is measured, and where it is installed.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use hanbeon_lambda_stub::Launch;

use crate::{command::run, tls::Authority};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Programs {
    pub authority: Authority,
    pub command_line: PathBuf,
    packages: PathBuf,
    peers: PathBuf,
    node: String,
}

impl Programs {
    pub fn prepare(
        packages: Option<PathBuf>,
        command_line: Option<PathBuf>,
        system_roots: &Path,
    ) -> Result<Self> {
        let checkout = fs::canonicalize(CHECKOUT)?;
        let script = |path: &str| {
            run(Command::new(checkout.join(path)).current_dir(&checkout).stdout(io::stderr()))
        };
        script("tests/bench/peers/install.sh")?;
        if packages.is_none() {
            script(".ci/steps/package.sh")?;
        }
        if command_line.is_none() {
            let build = ["build", "--locked", "--bin", "hanbeon", "--target-dir", "target"];
            run(Command::new("cargo").args(build).current_dir(&checkout))?;
        }
        let packages = packages.unwrap_or_else(|| checkout.join("target/packages"));
        let cancel = packages.join("CancelFunction/bootstrap");
        ensure!(cancel.exists(), "{} is missing: is that sam build's output?", cancel.display());
        Ok(Self {
            authority: Authority::create(system_roots)?,
            command_line: command_line.unwrap_or_else(|| checkout.join("target/debug/hanbeon")),
            packages,
            peers: checkout.join("target/bench-peers"),
            node: run(Command::new("node").args(["--print", "process.execPath"]))?,
        })
    }

    /// `name` is the function's in the template, such as `Cancel`.
    pub fn function(&self, name: &str) -> Launch {
        Self::function_in(&self.packages, name)
    }

    pub fn function_in(packages: &Path, name: &str) -> Launch {
        Launch::new(packages.join(format!("{name}Function/bootstrap")))
    }

    pub fn typescript(&self) -> Launch {
        Launch::new(&self.node).arg(self.peers.join("typescript/dist/runtime.cjs"))
    }

    pub fn python(&self) -> Launch {
        let launch = Launch::new(self.interpreter()).env("PYTHONPATH", self.peers.join("python"));
        launch.arg("-m").arg("awslambdaric").arg("handler.handler")
    }

    /// Node trusts these besides any that it is given.
    pub fn node_roots(&self) -> Result<usize> {
        Ok(run(Command::new(&self.node).args(["--print", "tls.rootCertificates.length"]))?
            .parse()?)
    }

    pub fn versions(&self) -> Result<String> {
        let node = run(Command::new(&self.node).arg("--version"))?;
        Ok(format!("Node {node}; {}", run(Command::new(self.interpreter()).arg("--version"))?))
    }

    fn interpreter(&self) -> PathBuf {
        self.peers.join("venv/bin/python")
    }
}
