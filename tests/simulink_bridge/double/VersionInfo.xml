<?xml version="1.0" encoding="UTF-8"?>
<!-- Not MATLAB: this folder is a test double that is laid out like an installation. -->
<MathWorks_version_info>
  <version>24.2.0.0</version>
  <release>R2024b</release>
</MathWorks_version_info>
