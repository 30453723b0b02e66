import tseslint from "typescript-eslint";

export default [
  { ignores: ["dist", "eslint.config.js"] },
  ...tseslint.configs.strictTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
];
