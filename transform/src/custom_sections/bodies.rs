//! Questions to the offset map, shared by all that refers to code.
//!
//! Code that is added counts as part of the input instruction before it. So the check after a call
//! has the call's source position, and what precedes the first instruction has the function's.

use std::ops::Range;

use crate::object::offset_map::{BodyMap, OffsetMap};

/// The output's bodies, ordered by where their code was in the input.
pub(super) struct Bodies<'a> {
    pub map: &'a OffsetMap,
    by_origin: Vec<&'a BodyMap>,
}

impl<'a> Bodies<'a> {
    pub fn new(map: &'a OffsetMap) -> Self {
        let mut by_origin: Vec<_> = map.bodies.iter().collect();
        by_origin.sort_by_key(|body| body.old_index);
        Self { map, by_origin }
    }

    /// The copies of an input function: its own body, then its resume clone if it has one.
    pub fn find_by_function(&self, index: u32) -> &[&'a BodyMap] {
        self.find_between(|body| body.old_index < index, |body| body.old_index <= index)
    }

    /// The copies of the input functions that share bytes with a range of the input.
    #[cfg(feature = "dwarf")]
    pub fn find_overlapping(&self, old: Range<u32>) -> &[&'a BodyMap] {
        self.find_between(|body| body.old.end <= old.start, |body| body.old.start < old.end)
    }

    fn find_between(
        &self,
        before: impl Fn(&BodyMap) -> bool,
        not_after: impl Fn(&BodyMap) -> bool,
    ) -> &[&'a BodyMap] {
        let rest = &self.by_origin[self.by_origin.partition_point(|body| before(body))..];
        &rest[..rest.partition_point(|body| not_after(body))]
    }
}

/// Where a body has the first of its instructions that the input had at `old` or later. An offset
/// outside the function gives the nearer end of the body.
pub(super) fn relocate_offset(body: &BodyMap, old: u32) -> u32 {
    if old <= body.old.start {
        return body.new.start;
    }
    let next = body.instructions.partition_point(|&(offset, _)| offset < old);
    body.instructions.get(next).map_or(body.new.end, |&(_, new)| new)
}

/// Relocates a table whose rows each hold from their offset to the next row's, the last one up to
/// `end`. Gives the rows that cover some of the body, with the range that they cover.
pub(super) fn relocate_rows<'a, T>(
    body: &'a BodyMap,
    rows: &'a [(u32, T)],
    end: u32,
) -> impl Iterator<Item = (Range<u32>, &'a T)> {
    let first = rows.partition_point(|row| row.0 <= body.old.start).saturating_sub(1);
    let last = rows.partition_point(|row| row.0 < body.old.end);
    (first..last).filter_map(move |i| {
        let next = rows.get(i + 1).map_or(end, |row| row.0);
        let range = relocate_offset(body, rows[i].0)..relocate_offset(body, next);
        (!range.is_empty()).then_some((range, &rows[i].1))
    })
}
