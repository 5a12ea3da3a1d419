;; RUN: printf '\xef\xbb\xbf{\r\n "version": 3, "sources": ["größe.c"], "names": [], "mappings": ""\r\n}\r\n' > map; mkdir dist maps
;; RUN: wasm-suspend case.wat -o dist/out --input-source-map map --output-source-map 'maps/a b.map'; grep -ao '\.\./.*\.map' dist/out; grep -o 'größe.c' 'maps/a b.map'
;; RUN: wasm-suspend case.wat -o out --asyncify -ism map -osm out.map -osu given.map; grep -ao 'given.map' out
;; RUN: cp case.wat same; wasm-suspend same -o same --input-source-map map --output-source-map map; grep -ao 'old.map' same
;; FAIL: echo '{"version": 3,' > map; wasm-suspend case.wat -o out --input-source-map map --output-source-map out.map
(module (func) (@custom "sourceMappingURL" "\07old.map"))
