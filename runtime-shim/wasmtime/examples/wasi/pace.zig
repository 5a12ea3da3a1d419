//! Numbers the lines of its input, and sleeps after each.
const std = @import("std");

pub fn main() !void {
    var buffer: [256]u8 = undefined;
    var input = std.fs.File.stdin().readerStreaming(&buffer);
    var output = std.fs.File.stdout().writerStreaming(&.{});
    var number: u32 = 1;
    while (try input.interface.takeDelimiter('\n')) |line| : (number += 1) {
        try output.interface.print("{d} {s}\n", .{ number, line });
        std.Thread.sleep(50 * std.time.ns_per_ms);
    }
}
