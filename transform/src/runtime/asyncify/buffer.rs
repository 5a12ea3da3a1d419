//! The guest's buffer: two pointers, the position and the end, and the stack that they describe.

use wasmparser::ValType::{I32, I64};
use wasmparser::{ExternalKind, MemoryType, ValType};

use crate::abi::{SUSPEND_INDEX_BITS, Word};
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::Module;
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{Global, Trap};
use crate::options::Asyncify;
use crate::runtime::context::Context;

pub(crate) const HEADER_BYTES: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub memory: u32,
    pub wide: bool,
    /// The type of the memory, if the transformer adds it.
    pub added: Option<MemoryType>,
    /// Added to each frame header. Modules that share their state share buffers too, and this keeps
    /// one from taking another's frame for its own.
    salt: i32,
}

impl Buffer {
    pub fn choose(module: &Module, options: &Asyncify) -> Result<Self> {
        let shares_state = options.import_globals || options.export_globals;
        let salt = if shares_state { hash_bytes(module.bytes) } else { 0 };
        let pages = options.secondary_memory.or(module.memories.is_empty().then_some(1));
        if let Some(pages) = pages.map(u64::from) {
            if pages > 1 << 16 {
                let message =
                    format!("a secondary memory cannot have {pages} pages, only up to 65536");
                return Err(Error::new(ErrorKind::Options, message));
            }
            let ty = MemoryType {
                memory64: false,
                shared: false,
                initial: pages,
                maximum: Some(pages),
                page_size_log2: None,
            };
            return Ok(Self {
                memory: module.memories.len() as u32,
                wide: false,
                added: Some(ty),
                salt,
            });
        }
        let exports = crate::input::names::list_exported(module, ExternalKind::Memory);
        // As in Binaryen, the name is ignored where there is no choice.
        let name = options.memory.as_deref().filter(|_| module.memories.len() > 1);
        // Hosts look for their buffers in the memory that is exported as `memory`.
        let memory = match (exports.iter().find(|(_, e)| *e == name.unwrap_or("memory")), name) {
            (Some(&(memory, _)), _) => memory,
            (None, None) => exports.first().map_or(0, |&(memory, _)| memory),
            (None, Some(name)) => {
                let message = format!("no memory is exported as `{name}`");
                return Err(Error::new(ErrorKind::NoMatch, message));
            }
        };
        Ok(Self { memory, wide: module.memories[memory as usize].memory64, added: None, salt })
    }

    pub fn pointer(self) -> ValType {
        if self.wide { I64 } else { I32 }
    }

    fn word(self) -> Word {
        if self.wide { Word::I64 } else { Word::I32 }
    }

    pub(crate) fn load_position(self, cx: &Context, code: &mut Code) {
        code.global_get(cx.get_fixed_global("data")).load(self.word(), make_memarg(self.memory, 0));
    }

    pub(crate) fn store_position(self, cx: &Context, code: &mut Code, local: u32) {
        code.global_get(cx.get_fixed_global("data"))
            .local_get(local)
            .store(self.word(), make_memarg(self.memory, 0));
    }

    /// Takes an address from the stack.
    pub(crate) fn trap_if_past_end(self, cx: &Context, code: &mut Code) {
        code.global_get(cx.get_fixed_global("data"))
            .load(self.word(), make_memarg(self.memory, self.word().bytes()));
        code.gt_u(self.wide).if_().call(Trap::BufferFull).unreachable().end();
    }

    /// Only call guards read the end address of the last frame.
    fn tracks_last_frame(cx: &Context) -> bool {
        cx.plan.indirect.classes.iter().any(|&class| cx.plan.indirect.is_guarded(class))
    }

    pub(crate) fn record_last_frame(self, cx: &Context, code: &mut Code, end: u32) {
        if Self::tracks_last_frame(cx) {
            code.local_get(end).set(Global::LastFrame(self.pointer()));
        }
    }

    pub(crate) fn clear_last_frame(self, cx: &Context, code: &mut Code) {
        if Self::tracks_last_frame(cx) {
            code.constant(self.wide, -1).set(Global::LastFrame(self.pointer()));
        }
    }

    /// Reserves `bytes`, and leaves their start and end in two locals. Traps if they do not fit.
    pub(crate) fn push(self, cx: &Context, code: &mut Code, bytes: u32, [start, end]: [u32; 2]) {
        self.load_position(cx, code);
        code.local_tee(start).constant(self.wide, bytes.into()).add(self.wide).local_tee(end);
        self.trap_if_past_end(cx, code);
        self.store_position(cx, code, end);
    }

    /// Pops `bytes`, and leaves their address in a local.
    pub(crate) fn pop(self, cx: &Context, code: &mut Code, bytes: u32, address: u32) {
        self.load_position(cx, code.global_get(cx.get_fixed_global("data")));
        code.constant(self.wide, bytes.into())
            .sub(self.wide)
            .local_tee(address)
            .store(self.word(), make_memarg(self.memory, 0));
    }

    /// Turns the resume id on the stack into the header for suspend index 0.
    pub(crate) fn emit_header_base(self, code: &mut Code) -> &mut Code {
        code.i32_const(SUSPEND_INDEX_BITS as i32).i32_shl();
        if self.salt == 0 { code } else { code.i32_const(self.salt).i32_add() }
    }

    /// Takes a header from the stack.
    pub(crate) fn emit_salt_removal(self, code: &mut Code) -> &mut Code {
        if self.salt == 0 { code } else { code.i32_const(self.salt).i32_sub() }
    }
}

/// The 32-bit FNV-1a hash.
fn hash_bytes(bytes: &[u8]) -> i32 {
    let step = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    bytes.iter().fold(0x811c_9dc5, step) as i32
}
