// Node would otherwise drop what does not fit the pipe at `process.exit`, and leave the pipe non-blocking if it is killed.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);

// Scripts pass these options on to workers, which refuse this one.
if (process.execArgv[0]?.startsWith("--snapshot-blob=/opt/toolyard/")) process.execArgv.shift();
