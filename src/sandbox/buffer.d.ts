// Workers' types declare `Buffer` as `any`, even for `node:buffer`. The first declaration wins, and this one is first.
declare var Buffer: BufferConstructor;
