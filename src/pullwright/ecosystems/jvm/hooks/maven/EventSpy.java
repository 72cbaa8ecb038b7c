package org.apache.maven.eventspy;

/** The shape of Maven's interface, for the compiler alone: a wrapper may not have downloaded Maven's jars yet. */
public interface EventSpy {
    interface Context {}

    void init(Context context) throws Exception;

    void onEvent(Object event) throws Exception;

    void close() throws Exception;
}
