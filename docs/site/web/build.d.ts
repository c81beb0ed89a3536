/** The name of NumPy's wheel, which the build defines. */
declare const NUMPY_WHEEL: string;
