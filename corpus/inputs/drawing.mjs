import { seeded, times } from './random.mjs';

/**
 * An SVG drawing with curves, strokes, gradients, clipping and a blur.
 * @param {number} count Of shapes.
 * @returns {string}
 */
export function drawing(count) {
  const size = 400;
  const random = seeded();
  const colour = () => `rgb(${times(3, () => random(256))})`;
  const points = (/** @type {number} */ count) => times(2 * count, () => random(size)).join(' ');
  const gradients = times(
    8,
    (i) => `<linearGradient id="g${i}"><stop stop-color="${colour()}"/>
      <stop offset="1" stop-color="${colour()}"/></linearGradient>`,
  );
  const shapes = times(
    count,
    (i) => `<path d="M${points(1)}C${points(3)}S${points(2)}Z" fill-opacity="0.5"
      fill="${i % 3 ? colour() : `url(#g${random(8)})`}" stroke="${colour()}"
      stroke-width="${1 + random(4)}" stroke-dasharray="${i % 4 ? 'none' : '6 3'}"/>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${size}" height="${size}">
    ${gradients.join('')}
    <filter id="blur"><feGaussianBlur stdDeviation="3"/></filter>
    <clipPath id="disc"><circle cx="200" cy="200" r="190"/></clipPath>
    <g filter="url(#blur)">${shapes.slice(0, 10).join('')}</g>
    <g clip-path="url(#disc)">${shapes.slice(10).join('')}</g>
  </svg>`;
}
