//! Keeps the microbenchmarks running. They check their own results and count the suspensions.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use wasmtime::{Result, ensure};

#[test]
fn each_way_to_wait_is_measured() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let [original, ours, request] =
        ["probe.wasm", "ours.wasm", "request.json"].map(|it| folder.join(it));
    let probe = wat::parse_str(include_str!("../../probe/probe.wat"))?;
    fs::write(&ours, wasm_suspend::transform(&probe, &Default::default())?.wasm)?;
    fs::write(&original, probe)?;

    for (driver, wasm) in [("shim", &ours), ("steps", &ours), ("fiber", &original)] {
        for (measure, task) in [
            ("nanoseconds", json!({ "suspend": { "kind": "fresh", "depth": 10 } })),
            ("bytes", json!({ "pending": { "depth": 3, "count": 20 } })),
        ] {
            let builds = json!([
                { "name": "original", "wasm": original, "driver": "none" },
                { "name": "subject", "wasm": wasm, "driver": driver },
            ]);
            fs::write(&request, json!({ "builds": builds, "task": task }).to_string())?;
            let output =
                Command::new(env!("CARGO_BIN_EXE_bench-wasmtime")).arg(&request).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let samples: Value = serde_json::from_slice(&output.stdout)?;
            ensure!(samples[measure]["subject"][0].is_number(), "{driver}: {samples}");
        }
    }
    Ok(())
}
