import { defineConfig } from 'vitest/config';

const project = (name: string, include: string, seconds: number, exclude: string[] = []) => ({
  extends: true as const,
  test: { name, include: [include], exclude, testTimeout: seconds * 1000, hookTimeout: seconds * 1000 },
});

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    // The default leaves one core idle, which on two cores is half of them.
    maxWorkers: '100%',
    projects: [
      project('unit', 'test/**/*.test.ts', 180, ['test/integration/**']),
      project('integration', 'test/integration/**/*.test.ts', 300),
      project('python', 'integrations/python/tests/*.test.ts', 600),
      project('airflow', 'integrations/airflow/tests/*.test.ts', 600),
    ],
  },
});
