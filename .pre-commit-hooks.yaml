- id: wavegate
  name: wavegate check
  description: Refuses AMD GPU kernels that their target cannot compile.
  entry: wavegate check --format concise
  language: python
  files: \.(ll|hip|mlir)$
