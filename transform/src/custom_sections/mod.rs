//! Custom sections: kept, relocated or dropped with a warning, but never left stale.
//!
//! Engines ignore a custom section that they cannot read, so one never fails a module here either.

mod bodies;
mod dropped;
#[cfg(feature = "dwarf")]
mod dwarf;
mod hints;
mod layout;
mod names;
mod source_map;
mod toolchain;

use std::borrow::Cow;

use crate::custom_sections::bodies::Bodies;
use crate::custom_sections::dropped::Dropped;
use crate::custom_sections::layout::{LAST, Section};
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::CustomSection;
use crate::link::Linked;
use crate::options::Options;
use crate::util::encode::encode_to_vec;

const NAME: &str = "name";
const PRODUCERS: &str = "producers";
const FEATURES: &str = "target_features";
const BUILD_ID: &str = "build_id";
const HINTS: &str = "metadata.code.branch_hint";
const MAP_URL: &str = "sourceMappingURL";

/// The sections that are rewritten. A module may have one of each.
const REWRITTEN: [&str; 6] = [NAME, PRODUCERS, FEATURES, BUILD_ID, HINTS, MAP_URL];

/// The finished module, and its source map if the input had one.
pub(crate) struct Finished {
    pub wasm: Vec<u8>,
    pub source_map: Option<String>,
}

/// Whether [`finish`] will read [`BodyMap::instructions`](crate::object::offset_map::BodyMap).
pub(crate) fn needs_offsets(custom_sections: &[CustomSection], options: &Options) -> bool {
    let relocated =
        |c: &CustomSection| c.name == HINTS || (cfg!(feature = "dwarf") && c.is_dwarf());
    options.source_map.is_some() || custom_sections.iter().any(relocated)
}

/// Adds the custom sections to the output.
pub(crate) fn add_custom_sections(
    custom_sections: &[CustomSection],
    mut linked: Linked,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Finished> {
    if options.source_map_url.is_some() && options.source_map.is_none() {
        return Err(Error::new(ErrorKind::Options, "a source map URL needs a source map")
            .with_help("give the input's source map too"));
    }
    let bodies = Bodies::new(&linked.offsets);
    let mut sections = carry_over(custom_sections, &linked, &bodies, options, warnings);
    add_missing(&mut sections, &linked, options);
    sections.extend(linked.sections.iter().map(|(name, data)| Section::new(name, data, LAST)));

    let code_shift = layout::insert(&mut linked.wasm, &sections);
    let relocate = |map| source_map::relocate(map, &bodies, code_shift, warnings);
    let source_map = options.source_map.as_deref().map(relocate).transpose()?;
    Ok(Finished { wasm: linked.wasm, source_map })
}

/// The input's sections as the output has them, in the input's order.
fn carry_over<'a>(
    custom_sections: &[CustomSection<'a>],
    linked: &Linked,
    bodies: &Bodies,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Vec<Section<'a>> {
    let mut sections = Vec::new();
    let mut seen = [false; REWRITTEN.len()];
    let mut seen_dwarf = false;
    for custom in custom_sections {
        if custom.is_dwarf() {
            // They refer to each other, so they are rewritten together, where the first one was.
            if !std::mem::replace(&mut seen_dwarf, true) {
                match relocate_dwarf(custom_sections, linked, bodies, warnings) {
                    Ok(all) => sections.extend(
                        all.into_iter().map(|(name, data)| Section::new(name, data, custom.after)),
                    ),
                    Err(Dropped(reason)) => warnings.push(format!("dropped the DWARF: {reason}")),
                }
            }
            continue;
        }
        let kind = REWRITTEN.iter().position(|&name| name == custom.name);
        let data = match kind {
            Some(kind) if std::mem::replace(&mut seen[kind], true) => {
                Err("an earlier section has that name".into())
            }
            _ => rewrite(custom, linked, bodies, options),
        };
        // These belong after every standard section, including added ones.
        let last = matches!(custom.name, NAME | PRODUCERS | FEATURES);
        let after = if last { LAST } else { custom.after };
        match data {
            Ok(data) => sections.push(Section::new(custom.name, data, after)),
            Err(Dropped(reason)) => warnings
                .push(format!("dropped the section `{}`: {reason}", custom.name.escape_debug())),
        }
    }
    sections
}

fn rewrite<'a>(
    custom: &CustomSection<'a>,
    linked: &Linked,
    bodies: &Bodies,
    options: &Options,
) -> Result<Cow<'a, [u8]>, Dropped> {
    Ok(Cow::Owned(match custom.name {
        NAME => names::rewrite(custom.data, linked, bodies)?,
        PRODUCERS => toolchain::update_producers(custom.data)?,
        FEATURES => toolchain::update_target_features(custom.data, &linked.features)?,
        BUILD_ID => toolchain::derive_build_id(custom.data, &linked.wasm),
        HINTS => hints::relocate(custom.data, &linked.wasm, bodies)?,
        MAP_URL => source_map::rewrite_url(custom.data, options)?,
        "external_debug_info" => {
            return Err("the DWARF file that it names describes the input; \
                transform first, then split the DWARF off"
                .into());
        }
        name if name.starts_with("metadata.code.") => {
            return Err("it describes instructions that have moved".into());
        }
        _ => return Ok(Cow::Borrowed(custom.data)),
    }))
}

/// Adds what the output needs even if the input had no such section.
fn add_missing(sections: &mut Vec<Section>, linked: &Linked, options: &Options) {
    if !linked.traps.is_empty() && sections.iter().all(|section| section.name != NAME) {
        // LLVM's tools refuse a module that has these in another order.
        let next = sections.iter().position(|section| matches!(section.name, PRODUCERS | FEATURES));
        let names = Section::new(NAME, names::build_trap_names(linked), LAST);
        sections.insert(next.unwrap_or(sections.len()), names);
    }
    if let Some(url) = &options.source_map_url
        && sections.iter().all(|section| section.name != MAP_URL)
    {
        sections.push(Section::new(MAP_URL, encode_to_vec(url.as_str()), LAST));
    }
}

#[cfg(feature = "dwarf")]
use crate::custom_sections::dwarf::relocate as relocate_dwarf;

#[cfg(not(feature = "dwarf"))]
fn relocate_dwarf(
    _: &[CustomSection],
    _: &Linked,
    _: &Bodies,
    _: &mut Vec<String>,
) -> Result<Vec<(&'static str, Vec<u8>)>, Dropped> {
    Err("this build cannot relocate it; the command and the cargo feature `dwarf` can".into())
}
