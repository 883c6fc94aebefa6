import './sign-in.mjs';
import './odata.mjs';
import './demo-service.mjs';
import { runChecks } from './support/checks.mjs';

const { passed, failed } = await runChecks(process.argv[2] ?? '');
console.log(`${passed} passed, ${failed} failed`);
process.exit(passed > 0 && failed === 0 ? 0 : 1);
