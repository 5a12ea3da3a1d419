//! The name section.
//!
//! Each subsection that is changed maps indices to a name or to a map of names. Those values are
//! carried as encoded bytes, so one table type serves them all.

use std::borrow::Cow;

use wasm_encoder::Encode;
use wasmparser::BinaryReader;

use crate::custom_sections::bodies::Bodies;
use crate::custom_sections::dropped::Dropped;
use crate::link::Linked;
use crate::object::offset_map::BodyMap;
use crate::util::encode::encode_to_vec;

const FUNCTIONS: u8 = 1;
const LOCALS: u8 = 2;
const LABELS: u8 = 3;
const GLOBALS: u8 = 7;
const TAGS: u8 = 11;
const TAG_PARAMETERS: u8 = 13;

/// Demanglers show this form of suffix as a clone of the function.
const RESUME_CLONE_SUFFIX: &str = ".twin";

/// An encoded name or map of names.
type Value<'a> = Cow<'a, [u8]>;
type Table<'a> = Vec<(u32, Value<'a>)>;

/// Moves the input's names to the output's indices, and names what was added.
pub(super) fn rewrite(data: &[u8], linked: &Linked, bodies: &Bodies) -> Result<Vec<u8>, Dropped> {
    let mut subsections: [Option<&[u8]>; 256] = [None; 256];
    subsections[usize::from(FUNCTIONS)] = Some(&[0]);
    subsections[usize::from(GLOBALS)] = Some(&[0]);
    let mut reader = BinaryReader::new(data, 0);
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()?;
        subsections[usize::from(id)] = Some(reader.read_bytes(size as usize)?);
    }

    let mut out = Vec::with_capacity(data.len());
    for (id, data) in (0..=u8::MAX).zip(subsections) {
        let Some(data) = data else { continue };
        let table = match id {
            FUNCTIONS => relocate_function_names(read(data, false)?, linked)?,
            LOCALS => {
                relocate_body_names(read(data, true)?, linked, bodies, |_, names| Ok(names.into()))?
            }
            LABELS => relocate_body_names(read(data, true)?, linked, bodies, labels)?,
            GLOBALS => {
                let mut table = renumber(read(data, false)?, |old| get_at(&linked.globals, old));
                table.extend(linked.global_names.iter().map(encode_entry));
                table
            }
            TAGS => renumber(read(data, false)?, |old| get_at(&linked.tags, old)),
            TAG_PARAMETERS => renumber(read(data, true)?, |old| get_at(&linked.tags, old)),
            _ => {
                out.push(id);
                data.encode(&mut out);
                continue;
            }
        };
        write_subsection(id, table, &mut out);
    }
    Ok(out)
}

/// The name section for an input that had none.
pub(super) fn build_trap_names(linked: &Linked) -> Vec<u8> {
    let traps = linked.function_names.iter().filter(|(index, _)| linked.traps.contains(index));
    let mut out = Vec::new();
    write_subsection(FUNCTIONS, traps.map(encode_entry).collect(), &mut out);
    out
}

fn relocate_function_names<'a>(
    old: Vec<(u32, &'a [u8])>,
    linked: &Linked,
) -> Result<Table<'a>, Dropped> {
    let mut names = vec![None; linked.functions.len()];
    for &(index, name) in &old {
        if let Some(slot) = names.get_mut(index as usize) {
            *slot = Some(name);
        }
    }
    let mut table = renumber(old, |old| get_at(&linked.functions, old)?);
    for resume_clone in linked.offsets.bodies.iter().filter(|body| body.resume_clone) {
        let name = match names[resume_clone.old_index as usize] {
            Some(name) => BinaryReader::new(name, 0).read_unlimited_string()?.to_string(),
            None => resume_clone.old_index.to_string(),
        };
        table.push(encode_entry(&(resume_clone.new_index, name + RESUME_CLONE_SUFFIX)));
    }
    table.extend(linked.function_names.iter().map(encode_entry));
    Ok(table)
}

/// Gives the names inside a function to each of its copies.
fn relocate_body_names<'a>(
    old: Vec<(u32, &'a [u8])>,
    linked: &Linked,
    bodies: &Bodies,
    adapt: fn(&BodyMap, &'a [u8]) -> Result<Value<'a>, Dropped>,
) -> Result<Table<'a>, Dropped> {
    let mut table = Table::new();
    for (index, names) in old {
        let copies = bodies.find_by_function(index);
        for body in copies {
            table.push((body.new_index, adapt(body, names)?));
        }
        // An import has no body, but its parameters can have names.
        if let ([], Some(Some(import))) = (copies, get_at(&linked.functions, index)) {
            table.push((import, names.into()));
        }
    }
    Ok(table)
}

fn labels<'a>(body: &BodyMap, names: &'a [u8]) -> Result<Value<'a>, Dropped> {
    let Some(pairs) = &body.labels else { return Ok(names.into()) };
    let mut numbers = vec![None; pairs.iter().map(|&(old, _)| old as usize + 1).max().unwrap_or(0)];
    for &(old, new) in pairs {
        numbers[old as usize] = Some(new);
    }
    Ok(write(renumber(read(names, false)?, |old| get_at(&numbers, old)?)).into())
}

/// Omits names of entities that do not exist, whose indices generated ones could take.
fn renumber<'a>(old: Vec<(u32, &'a [u8])>, new: impl Fn(u32) -> Option<u32>) -> Table<'a> {
    old.into_iter().filter_map(|(index, value)| Some((new(index)?, value.into()))).collect()
}

fn get_at<T: Copy>(items: &[T], index: u32) -> Option<T> {
    items.get(index as usize).copied()
}

fn encode_entry<'a>((index, name): &(u32, String)) -> (u32, Value<'a>) {
    (*index, encode_to_vec(name.as_str()).into())
}

/// Reads a map of names or, if `nested`, a map of such maps.
fn read(data: &[u8], nested: bool) -> Result<Vec<(u32, &[u8])>, Dropped> {
    let mut reader = BinaryReader::new(data, 0);
    let mut entries = Vec::new();
    for _ in 0..reader.read_var_u32()? {
        let index = reader.read_var_u32()?;
        let start = reader.current_position();
        if nested {
            for _ in 0..reader.read_var_u32()? {
                reader.read_var_u32()?;
                reader.read_unlimited_string()?;
            }
        } else {
            reader.read_unlimited_string()?;
        }
        entries.push((index, &data[start..reader.current_position()]));
    }
    Ok(entries)
}

/// The format wants each index once, in ascending order. The first entry for an index wins.
fn write(table: Table) -> Vec<u8> {
    let mut order: Vec<(u32, u32)> = (0..).zip(&table).map(|(i, entry)| (entry.0, i)).collect();
    order.sort_by_key(|&(index, _)| index);
    order.dedup_by_key(|&mut (index, _)| index);
    let mut out = encode_to_vec(&order.len());
    for (index, position) in order {
        index.encode(&mut out);
        out.extend_from_slice(&table[position as usize].1);
    }
    out
}

fn write_subsection(id: u8, table: Table, out: &mut Vec<u8>) {
    if !table.is_empty() {
        out.push(id);
        write(table).as_slice().encode(out);
    }
}
