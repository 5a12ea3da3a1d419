// The settings under which `emcc -sASYNCIFY` is tested. `isQuick` marks the default subset.

const APP_OUTPUT = [
  'sleep 37384718',
  'qsort 1 2 3 4 5',
  'await 3',
  'setjmp 0',
  'setjmp 1',
  'setjmp 2',
  'fibers 2 5 4 10 6 15',
  '10 suspensions',
];
const LISTS_OUTPUT = ['2 -2', '5 -4', '10 -6', '3 suspensions'];
const EXCEPTIONS_OUTPUT = [
  'destroyed 0',
  'returned 7',
  'destroyed 4',
  'caught 11',
  '6 suspensions',
];

const app = (flags, extra) => ({ source: 'app.c', flags, expected: APP_OUTPUT, ...extra });
const lists = (flags, extra) => ({ source: 'lists.c', flags, expected: LISTS_OUTPUT, ...extra });
const exceptions = (flags, extra) => ({
  source: 'exceptions.cpp',
  flags: `${flags} -lc++abi`,
  expected: EXCEPTIONS_OUTPUT,
  ...extra,
});
const lazy = (level, extra) => ({
  source: 'lazy.c',
  flags: `${level} -sASYNCIFY_LAZY_LOAD_CODE`,
  expected: ['before', 'after 422', '1 suspensions'],
  ...extra,
});
const dynamic = (level, extra) => ({
  source: 'main.c',
  flags: `${level} -sMAIN_MODULE=2`,
  sideModuleFlags: level,
  expected: ['sum 30', '9 suspensions'],
  ...extra,
});
const isQuick = true;

export const matrix = [
  app('-O0', { isQuick }),
  app('-O1'),
  app('-O2'),
  app('-O3', { isQuick }),
  app('-Os'),
  app('-Oz'),
  app('-O0 -sSAFE_HEAP', { isQuick }),
  app('-O2 -sSAFE_HEAP'),
  app('-O2 -sSINGLE_FILE'),
  app('-O0 -sWASM=0', { isQuick }),
  app('-O2 -sWASM=0'),
  app('-O0 -g', { hasDwarf: true }),
  app('-O2 -g', { hasDwarf: true }),
  app('-O0 -gsource-map', { hasSourceMap: true, isQuick }),
  app('-O2 -gsource-map', { hasSourceMap: true }),
  app('-O0 -sMEMORY64'),
  app('-O2 -sMEMORY64'),
  app('-O2 -sMEMORY64=2'),
  app('-O2 -sEMULATE_FUNCTION_POINTER_CASTS'),
  lists('-O3 -sASYNCIFY_ONLY=main,__original_main,visit,square_slowly'),
  lists('-O3 -sASYNCIFY_IGNORE_INDIRECT -sASYNCIFY_ADD=visit', { isQuick }),
  lists('-O3 -sASYNCIFY_REMOVE=apply'),
  lists('-O0 -sASYNCIFY_REMOVE=apply -sASYNCIFY_ADVISE', {
    advice: /^\[asyncify\] square_slowly can change the state due to emscripten_sleep$/m,
    isQuick,
  }),
  lazy('-O0'),
  lazy('-O2', { isQuick }),
  dynamic('-O1'),
  dynamic('-O3', { isQuick }),
  exceptions('-O2 -fexceptions', { isQuick }),
  exceptions('-O0 -fwasm-exceptions -lunwind', { failsInBinaryen: true }),
  exceptions('-O2 -fwasm-exceptions -lunwind', { failsInBinaryen: true }),
  exceptions('-O2 -fwasm-exceptions -sWASM_LEGACY_EXCEPTIONS=0 -lunwind', {
    failsInBinaryen: true,
  }),
  ...['-O0', '-O2'].map((level) => ({
    source: 'threads.c',
    flags: `${level} -pthread -sPTHREAD_POOL_SIZE=1 -sEXIT_RUNTIME`,
    expected: ['main 10, thread 55', '4 suspensions'],
  })),
  { source: 'hello.c', flags: '-O2', expected: ['hello', '0 suspensions'] },
];
