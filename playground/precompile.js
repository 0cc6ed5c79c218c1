// Run by build.py, in Node. Only Pyodide's own Python can write bytecode that it will read.
import { loadPyodide } from "pyodide";

const python = await loadPyodide();
for (const name of ["packages", "stdlib"]) {
  python.mountNodeFS(`/${name}`, `${process.argv[2]}/${name}`);
}
// The modules that start-up imports become bytecode. The rest stay as source, which is smaller.
python.runPython(`
import os, py_compile, sys
sys.dont_write_bytecode = True
sys.path.append("/packages")
import runner.session, runner.cells, numpy.random, numpy.ma, zipfile, encodings.cp437
library = next(path for path in sys.path if path.endswith(".zip"))
for file in {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}:
    source = file.replace(library, "/stdlib")
    if source.endswith(".py") and os.path.isfile(source):
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(source, source + "c", file, doraise=True, invalidation_mode=mode)
        os.remove(source)
`);
