// Cloudflare's types declare this as `any`, which also spoils the export of `node:buffer`. The first declaration wins.
declare var Buffer: BufferConstructor;
