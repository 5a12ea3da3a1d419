# Each read of the standard input suspends, inside a construct that Ruby builds on Asyncify.
$stdout.sync = true

reader = Fiber.new do
  2.times { Fiber.yield "fiber #{$stdin.gets.chomp}" }
  Fiber.new { "nested fiber #{$stdin.gets.chomp}" }.resume
end
3.times { puts reader.resume }

numbers = Enumerator.new { |yielder| loop { yielder << Integer($stdin.gets) } }
puts "enumerator #{numbers.next + numbers.next}"

begin
  raise ArgumentError, $stdin.gets.chomp
rescue ArgumentError => error
  puts "rescue #{error.message} #{$stdin.gets.chomp}"
ensure
  puts "ensure #{$stdin.gets.chomp}"
end

puts "throw #{catch(:done) { [1].each { throw :done, $stdin.gets.chomp } }}"

def descend(depth)
  text = "level #{depth}" * 3
  GC.start if depth.zero?
  # `map` is written in C, so each level has wasm frames.
  total = depth.zero? ? Integer($stdin.gets) : [depth - 1].map { descend(_1) }.first
  GC.start if (depth % 20).zero?
  total + text.size
end

collection_count = GC.count
puts "collector #{descend(40)} #{GC.count > collection_count}"
puts "end #{$stdin.gets.inspect}"
