//! Outputs need no new features, and no bytes cause a panic.

use anyhow::{Result, ensure};
use wasm_suspend_tests::differential::Case;
use wasm_suspend_tests::inject::{Density, inject};
use wasm_suspend_tests::properties::{self, VARIANTS};
use wasm_suspend_tests::random::RandomSource;
use wasm_suspend_tests::random::map_seeds;
use wasm_suspend_tests::smith;
use wasm_suspend_tests::structured::{Exceptions, Profile};

fn generate_probed_module(random: &mut RandomSource) -> Result<Case> {
    let seed = random.bits().into();
    Ok(Case {
        wasm: inject(&smith::generate_any_module(random)?, Density::THROUGHOUT, seed)?,
        seed,
    })
}

fn generate_large_program(random: &mut RandomSource) -> Result<Case> {
    let exceptions = random.pick(&[Exceptions::None, Exceptions::Exnref, Exceptions::Legacy]);
    let profile = Profile { exceptions, ..Profile::pick(random, 120) };
    Case::structured(random, profile)
}

fn outputs_need_no_new_features() -> Result<()> {
    let outputs = map_seeds(400, |random| {
        let options = properties::options(random.pick(&VARIANTS));
        let wasm = if random.one_in(3) {
            smith::generate_any_module(random)?
        } else {
            generate_probed_module(random)?.wasm
        };
        properties::check_bytes(&wasm, &options)
    })?;
    ensure!(outputs.iter().filter(|&&made| made).count() > 300, "too many modules were rejected");
    Ok(())
}

fn a_new_feature_is_detected() -> Result<()> {
    let plain = wat::parse_str("(func)")?;
    let legacy = wat::parse_str("(tag) (func try catch 0 end)")?;
    for (input, output) in [
        (&plain, "(memory 1) (memory 1)"),
        (&plain, "(func return_call 0)"),
        (&legacy, "(func try_table end)"),
    ] {
        ensure!(
            properties::check_features(input, &wat::parse_str(output)?, &Default::default())
                .is_err(),
            "{output}"
        );
    }
    Ok(())
}

fn large_programs_need_no_new_features() -> Result<()> {
    let check = |random: &mut RandomSource| {
        let variant = random.pick(&VARIANTS);
        let case = generate_large_program(random)?;
        properties::transform_and_check(&case.wasm, &case.options(variant)?).map(drop)
    };
    map_seeds(20, check).map(drop)
}

fn damaged_modules_give_an_error_or_a_valid_module() -> Result<()> {
    let outputs = map_seeds(100, |random| {
        let mut rng = fastrand::Rng::with_seed(random.bits().into());
        let wasm = generate_probed_module(random)?.wasm;
        let check = |variant| {
            let (mut damaged, at) = (wasm.clone(), rng.usize(..wasm.len()));
            if rng.u8(..4) == 0 {
                damaged.truncate(at);
            } else {
                damaged[at] = rng.u8(..);
            }
            properties::check_bytes(&damaged, &properties::options(variant))
        };
        VARIANTS.repeat(4).into_iter().map(check).collect::<Result<Vec<_>>>()
    })?
    .concat();
    ensure!(outputs.contains(&true) && outputs.contains(&false), "only one ending was tested");
    Ok(())
}

wasm_suspend_tests::register_tests![
    outputs_need_no_new_features,
    a_new_feature_is_detected,
    large_programs_need_no_new_features,
    damaged_modules_give_an_error_or_a_valid_module
];
