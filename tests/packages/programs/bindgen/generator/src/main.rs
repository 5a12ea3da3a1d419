//! `wasm-bindgen --target web INPUT --out-dir OUTPUT`, without the command's many dependencies.

use std::{env, error::Error};

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output_directory] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: generator INPUT OUTPUT_DIRECTORY".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(input).web(true)?.omit_default_module_path(false);
    Ok(bindgen.generate(output_directory)?)
}
