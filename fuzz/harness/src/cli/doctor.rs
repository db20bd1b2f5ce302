use clap::Args;
use serde_json::json;

use super::{
    args::{Common, Format},
    output::{self, Exit},
};
use crate::{
    Result,
    render::json::SCHEMA,
    subject::{Llvm, Survey},
};

/// List the LLVMs on this machine, and what each can do
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp doctor
  miscomp doctor --llvm ~/llvm-project/build")]
pub struct Doctor {
    /// Also try this install or build folder, libLLVM or `opt`
    #[arg(long, value_name = "PATH")]
    llvm: Vec<Llvm>,
}

impl Doctor {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let survey = Survey::take(&self.llvm);
        if common.format == Format::Json {
            let Survey { llvms, problems } = survey;
            output::print_json(&json!({ "schema": SCHEMA, "llvms": llvms, "problems": problems }))?;
        } else {
            output::print(format!("{survey}\n"))?;
        }
        Ok(Exit::OK)
    }
}
