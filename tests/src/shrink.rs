//! Makes a failing module small, by delta debugging on the lines of its text.

use anyhow::Result;

/// Removes lines for as long as the module stays valid and `fails`. Returns its text.
pub fn shrink(wasm: &[u8], mut fails: impl FnMut(&[u8]) -> bool) -> Result<String> {
    let mut text = wasmprinter::PrintFmtWrite(String::new());
    // With names, removing a definition or a block does not renumber the others.
    wasmprinter::Config::new().name_unnamed(true).print(wasm, &mut text)?;
    let mut still_fails = |lines: &[String]| {
        let wasm = wat::parse_str(lines.join("\n"));
        wasm.is_ok_and(|wasm| crate::properties::is_valid(&wasm) && fails(&wasm))
    };
    let mut lines: Vec<String> = text.0.lines().map(String::from).collect();
    let mut size = usize::MAX;
    while lines.len() < size {
        size = lines.len();
        let mut start = 1;
        while start < lines.len() {
            let smaller = candidates(&lines, start).find(|candidate| still_fails(candidate));
            match smaller {
                Some(smaller) => lines = smaller,
                None => start += 1,
            }
        }
    }
    wasmprinter::print_bytes(without_names(&wat::parse_str(lines.join("\n"))?)?)
}

/// The made-up names are of no use to a reader.
fn without_names(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut module = wasm_encoder::Module::new();
    for payload in wasmparser::Parser::new(0).parse_all(wasm) {
        if let Some((id @ 1.., range)) = payload?.as_section() {
            let data = &wasm[range.start as usize..range.end as usize];
            module.section(&wasm_encoder::RawSection { id, data });
        }
    }
    Ok(module.finish())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Shorter texts that differ from `start` on, the boldest first.
fn candidates(lines: &[String], start: usize) -> impl Iterator<Item = Vec<String>> {
    let depth = indent(&lines[start]);
    let siblings = (start + 1..lines.len()).take_while(|&end| indent(&lines[end]) >= depth);
    let mut ends: Vec<usize> = siblings.filter(|&end| indent(&lines[end]) == depth).collect();
    let next = ends.first().copied();
    ends.extend((start + 1..lines.len()).find(|&end| indent(&lines[end]) < depth));

    let replace =
        move |end: usize, with: &[String]| [&lines[..start], with, &lines[end..]].concat();
    let count = ends.len();
    let tried = move |(rank, _): &(usize, usize)| *rank < 12 || rank % 7 == 0 || rank + 1 == count;
    let cuts = ends.into_iter().enumerate().filter(tried).rev().flat_map(move |(_, end)| {
        let fillers = ["", "i32.const 1", "unreachable"].into_iter();
        let fillers = fillers.filter(move |filler| filler.is_empty() || end > start + 1);
        fillers.map(move |filler| {
            replace(end, &Vec::from_iter(filler.lines().map(|line| " ".repeat(depth) + line)))
        })
    });
    // A block can also give way to its contents.
    let unwrapped = next.filter(|&end| lines[end].trim() == "end").map(|end| {
        let inside: Vec<String> =
            lines[start + 1..end].iter().map(|line| line[2..].into()).collect();
        replace(end + 1, &inside)
    });
    cuts.chain(unwrapped)
}
