import { defineConfig } from 'vitest/config';

const project = (name: string, include: string[], seconds: number, exclude: string[] = []) => ({
  extends: true as const,
  test: { name, include, exclude, testTimeout: seconds * 1000, hookTimeout: seconds * 1000 },
});

/** Tests that need a server, or would take `npm test` past three minutes. */
const beyondUnit = ['test/integration/**/*.test.ts', 'test/**/*.slow.test.ts'];

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    // The default leaves one core idle, which on two cores is half of them.
    maxWorkers: '100%',
    projects: [
      project('unit', ['test/**/*.test.ts'], 180, beyondUnit),
      project('integration', beyondUnit, 300),
      project('python', ['integrations/python/tests/*.test.ts'], 600),
      project('airflow', ['integrations/airflow/tests/*.test.ts'], 600),
    ],
  },
});
