export const API_LIMITS = {
  /** Values in a request body. Small ones take far more memory parsed than as text. */
  jsonValues: 100_000,
  /** Problems that one refusal lists. */
  listedProblems: 3,
  /** A client's own text, such as an unknown field's name, when an error quotes it. */
  quotedChars: 80,
  /** Values of one repeated query parameter. */
  queryValues: 64,
} as const;
