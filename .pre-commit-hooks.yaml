- id: wavegate
  name: wavegate check
  description: Refuses AMD GPU kernels that their target cannot compile.
  entry: wavegate check --format concise --skip-host-code
  language: python
  files: \.(ll|bc|hip|cu|cpp|cc|cxx|mlir|ckdsl|ckir)$
  require_serial: true
