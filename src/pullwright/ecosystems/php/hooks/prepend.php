<?php
// Gives PHPUnit, or a runner that is built on it, the arguments for a JUnit report. It defines no name, and it must
// parse in PHP 7.0.

(static function () {
    $folders = explode(':', (string) getenv('PHP_INI_SCAN_DIR'));
    $ours = static function ($folder) {
        return $folder !== '' && realpath($folder) === __DIR__ . '/ini';
    };
    $arguments = $_SERVER['argv'] ?? [''];
    $runner = '/^(?:(?:simple-)?phpunit|paratest|pest)(?:-?[\d.]*\d)?(?:\.phar|\.php)?$/';
    // With a part of the suite only the tests matter, so a linter ends at once.
    $linter = '/^(?:phpstan|psalm|phpcs|phpmd)(?:\.phar)?$/';
    if (is_file(__DIR__ . '/selection') && preg_match($linter, basename($arguments[0]))) {
        exit(0);
    }
    if (!array_filter($folders, $ours) || !preg_match($runner, $program = basename($arguments[0]))) {
        return;
    }

    // Tests, and the programs that they start, find the variable as it would be without us.
    $rest = implode(':', array_diff($folders, array_filter($folders, $ours)));
    putenv($rest === '' ? 'PHP_INI_SCAN_DIR' : "PHP_INI_SCAN_DIR=$rest");
    unset($_SERVER['PHP_INI_SCAN_DIR'], $_ENV['PHP_INI_SCAN_DIR']);
    if ($rest !== '') {
        $_SERVER['PHP_INI_SCAN_DIR'] = $rest;
    }

    $runsNoTests = '/^(?:install$|-h$|--(?:help|init|list-|warm-|(?:check-|atleast-)?version|\w+-configuration$(?<!no-configuration)))/';
    if (preg_grep($runsNoTests, $arguments)) {
        return;
    }

    $option = static function (...$names) use ($arguments) {
        foreach ($arguments as $index => $argument) {
            $parts = explode('=', $argument, 2);
            if (in_array($parts[0], $names, true)) {
                return $parts[1] ?? $arguments[$index + 1] ?? null;
            }
        }
        return null;
    };

    // The report does not say that a run stopped early, so its name says what would have stopped it.
    $place = $option('-c', '--configuration') ?? '.';
    $files = array_filter([$place, "$place/phpunit.xml", "$place/phpunit.dist.xml", "$place/phpunit.xml.dist"], 'is_file');
    $settings = implode(' ', $arguments) . ' ' . ($files ? file_get_contents(reset($files)) : '');
    preg_match_all('/--stop-on-(\w+)|--(bail)\b|stopOn(\w+)\s*=\s*["\'](?:true|1)/', $settings, $found);
    $stops = strtolower(implode('.', array_unique(array_filter(array_merge($found[1], $found[2], $found[3])))));
    $report = __DIR__ . '/reports/' . getmypid() . '-' . bin2hex(random_bytes(4)) . ($stops ? ".$stops" : '');

    // An option that is given twice is a warning, which can fail the run.
    $junit = $option('--log-junit');
    $added = $junit === null ? ['--log-junit', "$report.xml"] : [];
    if ($junit !== null) {
        $junit = strpos($junit, '/') === 0 ? $junit : getcwd() . "/$junit";
        is_file($junit) && unlink($junit);
    }
    // Pest filters by other names than those that it reports.
    if (is_file(__DIR__ . '/selection') && $option('--filter') === null && strpos($program, 'pest') !== 0) {
        array_push($added, '--filter', file_get_contents(__DIR__ . '/selection'));
    }
    $end = array_search('--', $arguments, true);
    array_splice($arguments, strpos($program, 'pest') === 0 ? ($end ?: count($arguments)) : 1, 0, $added);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);

    touch("$report.jsonl"); // Empty, it stands for a runner that crashed.
    $pid = getmypid();
    register_shutdown_function(static function () use ($report, $junit, $pid) {
        if (getmypid() !== $pid) {
            return; // A test has forked.
        }
        clearstatcache();
        if ($junit !== null && is_file($junit)) {
            copy($junit, "$report.xml");
        }
        $opened = is_file("$report.xml");
        if ($opened && filesize("$report.xml")) {
            unlink("$report.jsonl");
            // Whatever started it goes on, after all other shutdown functions. The report fails the check.
            if (preg_match('/<failure\b|<error type="(?!PHPUnit\\\\)/', file_get_contents("$report.xml"))) {
                register_shutdown_function(static function () {
                    exit(0);
                });
            }
            return;
        }
        // PHPUnit 9 opens its report once the tests have loaded. Later versions open it first.
        $results = 'PHPUnit\TestRunner\TestResult\Facade';
        $began = $opened && (!class_exists($results, false) || $results::result()->hasTests());
        $loaded = preg_grep('/Test\.php$/', get_included_files());
        if (!$began && $loaded) {
            $event = ['test' => end($loaded), 'status' => 'broken'];
            file_put_contents("$report.jsonl", json_encode($event, JSON_UNESCAPED_SLASHES) . "\n");
        }
    });
})();
