// The codecs are plain JavaScript, so that every tier can run them.

import { Buffer } from "node:buffer";
import jpeg from "jpeg-js";
import { PNG } from "pngjs";
import { LIMITS } from "../../limits.ts";

/** Four bytes a pixel. */
interface Pixels {
  width: number;
  height: number;
  data: Uint8Array;
}

interface Scaled {
  bytes: Buffer;
  mediaType: string;
  size: [width: number, height: number];
}

const JPEG_QUALITY = 85;
const PNG_PAETH_FILTER = 4;
/** What decoding takes at most, for each pixel. */
const BYTES_PER_PIXEL = 20;

/** Each new pixel is the mean of those that it covers, which keeps thin lines. What is transparent becomes white. */
function shrink({ width, height, data }: Pixels, side: number): Pixels {
  const factor = Math.max(1, width / side, height / side);
  const [columns, rows] = [Math.ceil(width / factor - 0.5) || 1, Math.ceil(height / factor - 0.5) || 1];
  const [across, down] = [width / columns, height / rows];
  const small = new Uint8Array(columns * rows * 4).fill(255);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const [left, top] = [column * across, row * down];
      const [right, bottom] = [Math.min(width, left + across), Math.min(height, top + down)];
      let [red, green, blue] = [0, 0, 0];
      for (let y = Math.floor(top); y < bottom; y++) {
        const share = (Math.min(y + 1, bottom) - Math.max(y, top)) / (across * down * 255);
        for (let x = Math.floor(left); x < right; x++) {
          const at = (y * width + x) * 4;
          const weight = share * (Math.min(x + 1, right) - Math.max(x, left)) * (data[at + 3] ?? 0);
          red += weight * (255 - (data[at] ?? 0));
          green += weight * (255 - (data[at + 1] ?? 0));
          blue += weight * (255 - (data[at + 2] ?? 0));
        }
      }
      const at = (row * columns + column) * 4;
      small[at] = 255 - Math.round(red);
      small[at + 1] = 255 - Math.round(green);
      small[at + 2] = 255 - Math.round(blue);
    }
  }
  return { width: columns, height: rows, data: small };
}

function asPng({ width, height, data }: Pixels): Scaled {
  const png = Object.assign(new PNG(), { width, height, data: Buffer.from(data.buffer) });
  const bytes = PNG.sync.write(png, { filterType: PNG_PAETH_FILTER });
  return { bytes, mediaType: "image/png", size: [width, height] };
}

function asJpeg(pixels: Pixels): Scaled {
  return {
    bytes: jpeg.encode(pixels, JPEG_QUALITY).data,
    mediaType: "image/jpeg",
    size: [pixels.width, pixels.height],
  };
}

/**
 * Scales a PNG or a JPEG down to the image limits, or throws if it is damaged. It is synchronous, so only one decoded
 * image is ever in memory.
 */
export function scaleImage(image: Buffer, mediaType: string, mostPixels: number): Scaled {
  if (mediaType === "image/jpeg") {
    const photo = jpeg.decode(image, { useTArray: true, maxMemoryUsageInMB: (mostPixels * BYTES_PER_PIXEL) / 2 ** 20 });
    // The copy keeps the Exif data, which says which way is up.
    return asJpeg({ ...photo, ...shrink(photo, LIMITS.imageSidePixels) });
  }
  const small = shrink(PNG.sync.read(image), LIMITS.imageSidePixels);
  const png = asPng(small);
  return png.bytes.length <= LIMITS.imageBytes ? png : asJpeg(small);
}
