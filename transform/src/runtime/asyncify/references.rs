//! Saved references. They cannot go into the buffer, so they wait in a table, and the buffer holds a
//! 64-bit handle: a serial number, and the index of a table entry plus one.
//!
//! An entry records its serial number and the address of its handle. Restoring checks both, so that
//! a replayed, moved or foreign handle traps. The host never says that it has abandoned a buffer,
//! but once a handle has been overwritten its entry can be released.
//!
//! A table cannot hold numbers, and the guest's memory has no room for them. So an entry is the
//! reference followed by one element for each bit: the reference for 1, and null for 0.

use wasmparser::ValType::{I32, I64};
use wasmparser::{AbstractHeapType, HeapType, RefType};

use crate::input::opcode;
use crate::object::code::{Code, make_memarg};
use crate::object::symbol::{AsyncifyHelper, Global, Table, Trap};
use crate::runtime::asyncify::buffer::Buffer;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, make_signature};

const HANDLE_BYTES: u32 = 8;
/// The offsets of the two numbers in an entry.
const SERIAL_OFFSET: i32 = 1;
const ADDRESS_OFFSET: i32 = 33;
/// Doubling this ends just below the 10,000,000 elements that engines allow a table.
const INITIAL_ENTRY_COUNT: i32 = 9;
/// A host may copy a buffer out and back, which looks like abandoning it. So nothing is released
/// while fewer references are outstanding, nor any of this many most recent ones.
const RETAINED_COUNT: i32 = 4096;

const TABLE_GET: &[u8] = &[opcode::TABLE_GET];
const TABLE_SET: &[u8] = &[opcode::TABLE_SET];
const TABLE_GROW: &[u8] = &[opcode::MISC_PREFIX, opcode::misc::TABLE_GROW as u8];
const TABLE_SIZE: &[u8] = &[opcode::MISC_PREFIX, opcode::misc::TABLE_SIZE as u8];

/// Saves the reference on the stack.
pub(super) fn emit_save(cx: &Context, code: &mut Code, ty: RefType) {
    if is_bottom(ty) {
        code.drop();
    } else {
        code.call(AsyncifyHelper::SaveRef(get_storage_type(cx, ty)));
    }
}

/// Pushes the reference that was saved last.
pub(super) fn emit_restore<'a>(cx: &Context, code: &'a mut Code, ty: RefType) -> &'a mut Code {
    if is_bottom(ty) {
        code.ref_null(ty.heap_type());
    } else {
        let stored = get_storage_type(cx, ty);
        code.call(AsyncifyHelper::RestoreRef { ty: stored, is_optional: false });
        if stored != ty.nullable() {
            let heap_type = ty.heap_type().try_into().expect("the types use module indices");
            code.sink().ref_cast_nullable(heap_type);
        }
    }
    if ty.is_nullable() { code } else { code.ref_as_non_null() }
}

/// Whether only null has this type.
fn is_bottom(ty: RefType) -> bool {
    use AbstractHeapType::{NoExn, NoExtern, NoFunc, None};
    matches!(ty.heap_type(), HeapType::Abstract { ty: None | NoFunc | NoExtern | NoExn, .. })
}

/// The top type, unless restoring would then need a cast that the input's features may not include.
fn get_storage_type(cx: &Context, ty: RefType) -> RefType {
    let top = cx.module.get_top_type(ty);
    if top == RefType::FUNCREF && !cx.module.has_gc_types { ty.nullable() } else { top }
}

/// The table for one reference type. An `entry` is a local that holds its first element's index.
#[derive(Clone, Copy)]
struct EntryTable {
    ty: RefType,
    buffer: Buffer,
}

impl EntryTable {
    fn get_address_bits(self) -> i32 {
        if self.buffer.wide { 64 } else { 32 }
    }

    fn get_entry_size(self) -> i32 {
        ADDRESS_OFFSET + self.get_address_bits()
    }

    fn emit<'a>(self, code: &'a mut Code, instruction: &[u8]) -> &'a mut Code {
        code.on_table(instruction, Table::SavedRefs(self.ty))
    }

    fn emit_is_free(self, code: &mut Code, entry: u32) -> &mut Code {
        self.emit(code.local_get(entry), TABLE_GET).ref_is_null()
    }

    /// Pushes whether at least `quarter_count` quarters of the entries are in use.
    fn emit_is_loaded(self, code: &mut Code, quarter_count: i32) -> &mut Code {
        code.get(Global::SavedRefCount(self.ty)).i32_const(4 * self.get_entry_size()).i32_mul();
        self.emit(code, TABLE_SIZE).i32_const(quarter_count).i32_mul().i32_ge_u()
    }

    /// Reads the serial number and the address into two `i64` locals.
    fn emit_read(self, code: &mut Code, entry: u32, [serial, address]: [u32; 2]) {
        let fields =
            [(SERIAL_OFFSET, 32, serial), (ADDRESS_OFFSET, self.get_address_bits(), address)];
        for (offset, bit_count, local) in fields {
            code.local_get(entry).i32_const(offset).i32_add().i32_const(bit_count);
            code.call(AsyncifyHelper::ReadBits(self.ty)).local_set(local);
        }
    }

    /// Fills a free entry with the reference in the local `value`, or releases it for `None`.
    fn emit_write(
        self,
        code: &mut Code,
        entry: u32,
        [serial, address]: [u32; 2],
        value: Option<u32>,
    ) {
        let push_value = |code: &mut Code| match value {
            Some(local) => _ = code.local_get(local),
            None => _ = code.ref_null(self.ty.heap_type()),
        };
        push_value(code.local_get(entry));
        self.emit(code, TABLE_SET);
        for (offset, local) in [(SERIAL_OFFSET, serial), (ADDRESS_OFFSET, address)] {
            push_value(code.local_get(entry).i32_const(offset).i32_add().local_get(local));
            code.call(AsyncifyHelper::WriteBits(self.ty));
        }
        let count = Global::SavedRefCount(self.ty);
        code.get(count).i32_const(if value.is_some() { 1 } else { -1 }).i32_add().set(count);
    }

    /// Pushes the `i64` in a local as a pointer.
    fn push_pointer(self, code: &mut Code, address: u32) -> &mut Code {
        if self.buffer.wide {
            code.local_get(address)
        } else {
            code.local_get(address).i32_wrap_i64()
        }
    }

    /// Pushes the pointer in a local as an `i64`.
    fn push_address(self, code: &mut Code, pointer: u32) -> &mut Code {
        if self.buffer.wide {
            code.local_get(pointer)
        } else {
            code.local_get(pointer).i64_extend_i32_u()
        }
    }
}

fn push_handle(code: &mut Code, entry: u32, serial: u32) -> &mut Code {
    code.local_get(serial).i64_const(32).i64_shl();
    code.local_get(entry).i32_const(1).i32_add().i64_extend_i32_u().i64_or()
}

pub(super) fn define_save(cx: &Context, buffer: Buffer, ty: RefType) -> Definition {
    let [value, entry, serial, address, start, end] = [0, 1, 2, 3, 4, 5];
    let (table, memarg) = (EntryTable { ty, buffer }, make_memarg(buffer.memory, 0));
    let mut code = Code::new([I32, I64, I64, buffer.pointer(), buffer.pointer()]);
    buffer.push(cx, &mut code, HANDLE_BYTES, [start, end]);
    code.local_get(start).i64_const(0).i64_store(memarg).local_get(value).ref_is_null().br_if(0);

    code.call(AsyncifyHelper::ReserveRef(ty)).local_set(entry);
    code.get(Global::Serial).i32_const(1).i32_add().set(Global::Serial);
    code.get(Global::Serial).i64_extend_i32_u().local_set(serial);
    table.push_address(&mut code, start).local_set(address);
    table.emit_write(&mut code, entry, [serial, address], Some(value));
    push_handle(code.local_get(start), entry, serial).i64_store(memarg);
    Definition::function("save_ref", make_signature(&[ty.into()], &[]), &mut code)
}

/// If `is_optional`, a stale handle gives null instead of a trap.
pub(super) fn define_restore(
    cx: &Context,
    buffer: Buffer,
    ty: RefType,
    is_optional: bool,
) -> Definition {
    let [entry, handle, serial, address, start] = [0, 1, 2, 3, 4];
    let table = EntryTable { ty, buffer };
    let mut code = Code::new([I32, I64, I64, I64, buffer.pointer()]);
    buffer.pop(cx, &mut code, HANDLE_BYTES, start);
    code.local_get(start).i64_load(make_memarg(buffer.memory, 0)).local_tee(handle);
    code.i64_eqz().if_().ref_null(ty.heap_type()).return_().end();

    // Each branch out of this block is for a stale handle.
    code.block().local_get(handle).i32_wrap_i64().i32_const(1).i32_sub().local_tee(entry);
    table.emit(&mut code, TABLE_SIZE).i32_ge_u().br_if(0);
    table.emit_is_free(&mut code, entry).br_if(0);
    table.emit_read(&mut code, entry, [serial, address]);
    push_handle(&mut code, entry, serial).local_get(handle).eq(true);
    table.push_address(&mut code, start).local_get(address).eq(true).i32_and().i32_eqz().br_if(0);
    table.emit(code.local_get(entry), TABLE_GET);
    table.emit_write(&mut code, entry, [serial, address], None);
    code.return_().end();

    if !is_optional {
        code.call(Trap::StaleReference);
    }
    code.ref_null(ty.heap_type());
    Definition::function("restore_ref", make_signature(&[], &[ty.into()]), &mut code)
}

/// Returns a free entry. The table is at most three quarters full, so the search is short on average.
pub(super) fn define_reserve(buffer: Buffer, ty: RefType) -> Definition {
    let [entry, serial, address] = [0, 1, 2];
    let (table, cursor) = (EntryTable { ty, buffer }, Global::Cursor(ty));
    let mut code = Code::new([I32, I64, I64]);

    table.emit_is_loaded(&mut code, 3).if_();
    code.get(Global::SavedRefCount(ty)).i32_const(RETAINED_COUNT).i32_gt_u().if_();
    emit_sweep(&mut code, table, entry, [serial, address]);
    table.emit_is_loaded(code.end(), 2).if_().ref_null(ty.heap_type());
    table.emit(&mut code, TABLE_SIZE).i32_const(INITIAL_ENTRY_COUNT * table.get_entry_size());
    table.emit(&mut code, TABLE_SIZE).select();
    table.emit(&mut code, TABLE_GROW).drop();
    table.emit_is_loaded(&mut code, 3).if_().call(Trap::TooManyReferences).end().end().end();

    code.loop_().get(cursor).i32_const(table.get_entry_size()).i32_add();
    table.emit(&mut code, TABLE_SIZE).i32_rem_u().local_tee(entry).set(cursor);
    table.emit_is_free(&mut code, entry).i32_eqz().br_if(0).end();
    Definition::function("reserve_ref", make_signature(&[], &[I32]), code.local_get(entry))
}

/// Releases each old entry whose handle is no longer at its address. The local `entry` must be 0.
fn emit_sweep(code: &mut Code, table: EntryTable, entry: u32, [serial, address]: [u32; 2]) {
    table.emit_is_free(code.loop_().block(), entry).br_if(0);
    table.emit_read(code, entry, [serial, address]);
    code.get(Global::Serial).local_get(serial).i32_wrap_i64().i32_sub();
    code.i32_const(RETAINED_COUNT).i32_lt_u().br_if(0);
    table.push_pointer(code, address).i64_load(make_memarg(table.buffer.memory, 0));
    push_handle(code, entry, serial).eq(true).br_if(0);
    table.emit_write(code, entry, [serial, address], None);
    code.end().local_get(entry).i32_const(table.get_entry_size()).i32_add().local_tee(entry);
    table.emit(code, TABLE_SIZE).i32_lt_u().br_if(0).end();
}

pub(super) fn define_read_bits(ty: RefType) -> Definition {
    let [first, bit_count, number] = [0, 1, 2];
    let mut code = Code::new([I64]);
    code.loop_().local_get(number).i64_const(1).i64_shl().local_get(first);
    code.local_get(bit_count).i32_const(1).i32_sub().local_tee(bit_count).i32_add();
    code.on_table(TABLE_GET, Table::SavedRefs(ty)).ref_is_null().i32_eqz().i64_extend_i32_u();
    code.i64_or().local_set(number).local_get(bit_count).br_if(0).end().local_get(number);
    Definition::function("read_bits", make_signature(&[I32, I32], &[I64]), &mut code)
}

/// Stores `value` at each position where `number` has a 1.
pub(super) fn define_write_bits(ty: RefType) -> Definition {
    let [first, number, value] = [0, 1, 2];
    let mut code = Code::new([]);
    code.loop_().local_get(number).i64_eqz().br_if(1);
    code.local_get(first).local_get(number).sink().i64_ctz().i32_wrap_i64().i32_add();
    code.local_get(value).on_table(TABLE_SET, Table::SavedRefs(ty));
    code.local_get(number).local_get(number).i64_const(1).sub(true).and(true).local_set(number);
    code.br(0).end();
    Definition::function("write_bits", make_signature(&[I32, I64, ty.into()], &[]), &mut code)
}
