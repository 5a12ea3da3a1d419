//! See `guest.c`.
extern "env" fn wait() void;

export fn scribble() i32 {
    var words: [256]i32 = undefined;
    const pointer: *volatile [256]i32 = &words;
    for (0..256) |index| pointer[index] = -1;
    return pointer[0];
}

export fn keep(value: i32) i32 {
    var words: [16]i32 = undefined;
    const pointer: *volatile [16]i32 = &words;
    for (0..16) |index| pointer[index] = value;
    wait();
    var sum: i32 = 0;
    for (0..16) |index| sum +%= pointer[index];
    return sum;
}

export fn deepen(value: i32) i32 {
    const sum = @call(.never_inline, keep, .{value});
    return sum +% @call(.never_inline, scribble, .{}) +% 1;
}
