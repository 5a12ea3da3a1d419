//! The `mappings` of a source map: segments of base64 numbers, each relative to the last of its
//! kind (ECMA-426).

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_BITS: u32 = 5;
const MORE: u64 = 1 << DIGIT_BITS;
/// The value of each byte as a digit, or `u8::MAX`.
const VALUES: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut value = 0;
    while value < DIGITS.len() {
        values[DIGITS[value] as usize] = value as u8;
        value += 1;
    }
    values
};

/// A place in the sources, or none.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    /// Source, line, column and name.
    fields: [i32; 4],
    /// How many of them it has.
    count: u8,
}

/// Decodes `text` into positions by ascending offset.
pub(super) fn read(text: &str) -> Result<Vec<(u32, Position)>, &'static str> {
    let text = text.trim_end_matches(';');
    if text.contains(';') {
        return Err("it maps several lines, so it is not a wasm module's");
    }

    let mut rows = Vec::new();
    let mut state = [0_i32; 5];
    for segment in text.as_bytes().split(|&byte| byte == b',').filter(|s| !s.is_empty()) {
        let count = advance(&mut state, segment).ok_or("its `mappings` is malformed")?;
        let [offset, fields @ ..] = state;
        rows.push((offset as u32, Position { fields, count }));
    }
    rows.sort_by_key(|row| row.0);
    Ok(rows)
}

/// Adds a segment's numbers to `state`, and returns how many follow the offset.
fn advance(state: &mut [i32; 5], segment: &[u8]) -> Option<u8> {
    let (mut count, mut number, mut shift) = (0, 0_u64, 0);
    for &byte in segment {
        let digit = u64::from(VALUES[usize::from(byte)]);
        if digit >= 2 * MORE || shift > u32::BITS {
            return None;
        }
        number |= (digit % MORE) << shift;
        shift += DIGIT_BITS;
        if digit < MORE {
            // Wrapping, since some tools write a dead function's address as 2^32 - 1.
            let size = (number >> 1) as i32;
            let field = state.get_mut(count)?;
            *field = field.wrapping_add(if number & 1 == 0 { size } else { size.wrapping_neg() });
            (count, number, shift) = (count + 1, 0, 0);
        }
    }
    (shift == 0 && matches!(count, 1 | 4 | 5)).then(|| count as u8 - 1)
}

/// Encodes positions by ascending offset.
#[derive(Default)]
pub(super) struct Writer {
    pub text: String,
    state: [i32; 5],
    /// Whether the last segment gave a place in the sources.
    mapped: bool,
}

impl Writer {
    pub fn push(&mut self, offset: u32, position: &Position) {
        if !self.text.is_empty() {
            self.text.push(',');
        }
        let values = [&[offset as i32][..], &position.fields[..position.count.into()]];
        for (&value, last) in values.into_iter().flatten().zip(&mut self.state) {
            let delta = value.wrapping_sub(std::mem::replace(last, value));
            let mut number = u64::from(delta.unsigned_abs()) << 1 | u64::from(delta < 0);
            while number >= MORE {
                self.text.push(DIGITS[(number % MORE + MORE) as usize].into());
                number >>= DIGIT_BITS;
            }
            self.text.push(DIGITS[number as usize].into());
        }
        self.mapped = position.count > 0;
    }

    /// Leaves the code from `offset` on without a position.
    pub fn end(&mut self, offset: u32) {
        if self.mapped {
            self.push(offset, &Position::default());
        }
    }
}
