;; An output keeps its mode, a link stays a link, and a pipe stays a pipe.
;; RUN: umask 022; wasm-suspend app.wasm -o new; ls -l new | cut -c1-10
;; RUN: touch old; chmod 750 old; wasm-suspend app.wasm -o old; ls -l old | cut -c1-10
;; RUN: touch real; ln -s real link; wasm-suspend app.wasm -o link; test -L link; cmp real new
;; RUN: ln -s absent dangling; wasm-suspend app.wasm -o dangling; test -L dangling; cmp absent new
;; RUN: mkfifo pipe; wasm-suspend app.wasm -o pipe & cmp pipe new; test -p pipe
